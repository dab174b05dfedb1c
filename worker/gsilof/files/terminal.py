"""Writes users' text so that a terminal shows it and never obeys it."""

import io
import json
import select
import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    r"""Control and other invisible characters become escapes such as `\u001b`, which JSON reads back."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else _escape(each) for each in text)


def say(line: str) -> None:
    """Tell the user something, apart from the results."""
    print(printable(line), file=sys.stderr)


def write_json_lines(documents: Sequence[bytes]) -> None:
    if not documents:
        return
    if sys.stdout.isatty():
        print("\n".join(printable(document.decode()) for document in documents), flush=True)
    else:
        sys.stdout.buffer.write(b"\n".join([*documents, b""]))
        sys.stdout.buffer.flush()


def reader_has_left() -> bool:
    """Whether stdout is a pipe that nobody reads any more, which a write would find out only at the next result."""
    watch = select.poll()
    try:
        watch.register(sys.stdout, select.POLLOUT)
    except io.UnsupportedOperation:  # It is no file at all.
        return False
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in watch.poll(0))


def _escape(character: str) -> str:
    return json.dumps(character)[1:-1]
