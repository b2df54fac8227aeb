"""CSV, TSV and their relatives. CleverCSV works out the dialect."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gpubench.data.archive import Archive
from gpubench.data.formats import SUPPORTED, open_text
from gpubench.data.numerals import is_numeral
from gpubench.data.readers import libsvm
from gpubench.data.text_rows import Grid
from gpubench.errors import InputError

_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 100
# Split at their commas, these would lose the numbers that touch a bracket.
_JSON_OR_MARKUP = re.compile(r"\s*(\{|\[\s*([\[{\d-]|$)|<[?!]|<html)")
_COMMENT_MARK = re.compile(r"^# +(?=[^\W\d])")


def read(path: Path) -> Archive | Grid:
    with open_text(path) as file:
        head = file.readlines(_SAMPLE_CHARACTERS)
        if any("\0" in line for line in head):
            raise InputError(
                f"{path.name} is not UTF-8 text. If it is a UTF-16 table, save it as CSV UTF-8. "
                f"Otherwise give a {SUPPORTED} file with its usual ending."
            )
        filled = [line for line in head if line.strip()]
        sample = ([line for line in filled if not line.startswith("#")] or filled)[:_SAMPLE_LINES]
        if libsvm.looks_like(sample):
            return libsvm.read(path)
        if sample and _JSON_OR_MARKUP.match(sample[0]):
            raise InputError(f"{path.name} holds JSON or markup. Give a {SUPPORTED} file.")
        lines = chain(_uncomment_top(head), file)
        dialect = _dialect(sample)
        return Grid.of(_rows(lines, dialect, path.name), dialect["delimiter"])


def _uncomment_top(lines: list[str]) -> list[str]:
    """numpy.savetxt writes its header as a comment."""
    top = next((at for at, line in enumerate(lines) if not _COMMENT_MARK.match(line)), 0)
    return [_COMMENT_MARK.sub("", line) for line in lines[:top]] + lines[top:]


def _dialect(sample: list[str]) -> dict:
    # Of the readers tried, only this one tells "1,5;2,5" from three comma-separated cells.
    from clevercsv import Detector

    found = Detector().detect("".join(sample), delimiters=[",", ";", "\t", "|"]) if sample else None
    delimiter = found.delimiter if found else ""
    if delimiter in ("", ",") and _is_spaced(sample[len(sample) // 2 :]):
        delimiter = " "
    return {
        "delimiter": delimiter or ",",
        "quotechar": "'" if found and found.quotechar == "'" else '"',
        "escapechar": "\\" if found and found.escapechar == "\\" else None,
    }


def _is_spaced(lines: list[str]) -> bool:
    """Spaces separate numbers, as numpy.savetxt writes them, but not the words of a label."""
    words = [word for line in lines for word in line.split()]
    numerals = {word for word in words if is_numeral(word) and not word.endswith(",")}
    if any("," in word and word not in numerals for word in words):
        return False
    return 2 * sum(word in numerals for word in words) >= len(words) >= 2 * len(lines)


def _rows(lines: Iterable[str], dialect: dict, name: str) -> Iterator[tuple[int, list[str]]]:
    separator = dialect["delimiter"]
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, skipinitialspace=True, **dialect)
    line = 1
    for cells in reader:
        if reader.line_num > line and _swallows_rows(cells, separator):
            raise InputError(
                f"A quote opens on line {line} of {name} and takes in the rows down to line "
                f"{reader.line_num}. Close it on its own line, or remove it."
            )
        yield line, cells
        line = reader.line_num + 1


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Tell an unclosed quote from a cell that has a line break in it."""
    return any(
        part.count(separator) >= len(cells) - 1 and any(map(is_numeral, part.split(separator)))
        for cell in cells
        for part in cell.split("\n")[1:]
    )
