"""The error that users can act on."""


class UserError(ValueError):
    """A wrong setting, input or environment. The message is one line that names the cause and the way forward."""


def install_hint(extra: str) -> str:
    """gsilof is installed from its source: the same name on a package index would be someone else's code."""
    return f"in gsilof's clone, run pip install -e '.[{extra}]'"
