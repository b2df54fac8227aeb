"""Which columns the user means by --labels and --ignore."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpubench.data.phrases import counted, listed, quoted
from gpubench.errors import InputError

_POSITIONS = re.compile(r"(-?\d{1,9})(?::(-?\d{1,9}))?")


@dataclass(frozen=True)
class Selection:
    """The user's choices within one file."""

    labels: str | None = None  # A column or an array.
    guess_labels: bool = True  # False when the labels are in a second file, or not wanted.
    ignore: tuple[str, ...] = ()
    matrix: str | None = None
    may_transpose: bool = False  # If the labels fit the columns and not the rows.


def named(wanted: str, names: Sequence[str]) -> list[int]:
    """Return where `wanted` stands in `names`: exactly if it can, else in any case."""
    wanted = wanted.strip()
    exact = [at for at, name in enumerate(names) if name and name == wanted]
    return exact or [at for at, name in enumerate(names) if name and name.lower() == wanted.lower()]


def find_columns(wanted: str, names: Sequence[str], option: str) -> list[int]:
    """Return the columns meant by a name, a position from 1 (or from -1), or a range of them."""
    if found := named(wanted, names):
        return found
    if span := _POSITIONS.fullmatch(wanted.strip()):
        ends = [int(span[1]), int(span[2] or span[1])]
        first, last = (end - 1 if end > 0 else len(names) + end for end in ends)
        if 0 <= first <= last < len(names):
            return list(range(first, last + 1))
        raise InputError(
            f"{option} is {wanted}, but the data has {counted(len(names), 'column')}. "
            f"Positions count from 1 to {len(names)}, and -1 is the last."
        )
    raise InputError(
        f"{option} names {quoted(wanted)}, but there is no such "
        f"{'column, array or file' if option == '--labels' else 'column'}. "
        + _choices(wanted, names)
    )


def find_label_column(wanted: str, names: Sequence[str]) -> int:
    found = find_columns(wanted, names, "--labels")
    if len(found) > 1:
        raise InputError(
            f"--labels {quoted(wanted)} fits columns {listed(str(at + 1) for at in found)}. "
            "Give the position of one."
        )
    return found[0]


def find_ignored(ignore: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the columns in comma-separated lists. A whole name may itself hold a comma."""
    parts = [
        part for item in ignore for part in ([item] if named(item, names) else item.split(","))
    ]
    found = (find_columns(part, names, "--ignore") for part in parts if part.strip())
    return sorted({at for columns in found for at in columns})


def _choices(wanted: str, names: Sequence[str]) -> str:
    from difflib import get_close_matches

    known = [name for name in names if name]
    if not known:
        return f"The columns have no names; give a position from 1 to {len(names)}."
    close = get_close_matches(wanted, known, n=3)
    ordered = dict.fromkeys([*close, *known])
    return f"Choose from {listed(map(quoted, ordered), 30)}."
