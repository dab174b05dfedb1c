"""What the decoder makes of some records, and how such results are thinned and joined."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from gsilof.arrays import Integers
from gsilof.detection.points import Points
from gsilof.messages.faults import DeadLetter

_NONE = np.empty(0, np.int64)
_NO_POINTS = Points([], [], _NONE, np.empty(0), _NONE, _NONE, _NONE, _NONE, _NONE)


class Decoded(NamedTuple):
    messages: Sequence[bytes | None]
    """The records' values, as they were passed in."""
    dead_letters: list[DeadLetter]
    skipped: Counter[str]
    points: Points = _NO_POINTS
    records: Integers = _NONE
    """For each point, the index of its record."""
    included: dict[str, list[Any]] = {}  # noqa: RUF012 (never changed)
    """For each of `include_fields`, a value for each point."""
    unkeyed: bool = False
    """Whether `key_field` named the entity of a record with no key, which producers spread over all partitions."""


def only(decoded: Decoded, wanted: list[bool]) -> Decoded:
    """With nothing left of the points that are not wanted."""
    points, mask = decoded.points, np.frombuffer(bytes(wanted), np.bool_)
    widths = np.diff(points.starts, append=len(points.values))
    kept_widths = widths[mask]
    kept = Points(
        list(compress(points.keys, wanted)),
        points.shapes,
        points.shape_indexes[mask],
        points.values[mask.repeat(widths)],
        kept_widths.cumsum() - kept_widths,
        points.times[mask],
        points.offsets[mask],
        points.record_times[mask],
        points.marks[mask],
    )
    included = {path: list(compress(cells, wanted)) for path, cells in decoded.included.items()}
    return decoded._replace(points=kept, records=decoded.records[mask], included=included)


def joined(parts: list[Decoded]) -> Decoded:
    """The results for consecutive runs of records, as one."""
    messages: list[bytes | None] = []
    dead_letters: list[DeadLetter] = []
    included: dict[str, list[Any]] = {}
    shapes: dict[tuple[str, ...], int] = {}
    columns, values_before = [], 0
    for part in parts:
        points, first = part.points, len(messages)
        messages += part.messages
        dead_letters += [DeadLetter(first + record, *rest) for record, *rest in part.dead_letters]  # type: ignore[arg-type]
        for path, cells in part.included.items():
            included.setdefault(path, []).extend(cells)
        renumbered = np.array([shapes.setdefault(names, len(shapes)) for names in points.shapes], np.int64)
        moved = points._replace(shape_indexes=renumbered[points.shape_indexes], starts=points.starts + values_before)
        columns.append((part.records + first, *moved[2:]))
        values_before += len(points.values)
    records, *arrays = map(np.concatenate, zip(*columns, strict=True))
    whole = Points(list(chain.from_iterable(part.points.keys for part in parts)), list(shapes), *arrays)
    skipped = sum((part.skipped for part in parts), Counter[str]())
    return Decoded(messages, dead_letters, skipped, whole, records, included, any(part.unkeyed for part in parts))
