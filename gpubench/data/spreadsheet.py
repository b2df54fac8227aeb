"""Users' text in a file that a spreadsheet may open."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def as_text(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    A plain number such as -1 is left alone. Quoting is still the CSV writer's job.
    """
    runs = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    return f"'{value}" if runs and not _SIGNED_NUMBER.fullmatch(value) else value


def from_text(text: str) -> str:
    """Undo `as_text`."""
    return text[1:] if as_text(text[1:]) == text != "" else text
