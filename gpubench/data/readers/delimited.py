"""CSV, TSV and their relatives. CleverCSV works out a dialect that is not plain to see."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gpubench.data.archive import Archive
from gpubench.data.formats import SUPPORTED, read_lines
from gpubench.data.numerals import is_numeral
from gpubench.data.options import DataOptions
from gpubench.data.readers import libsvm
from gpubench.data.text_rows import Grid
from gpubench.errors import InputError

_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 100
_SEPARATORS = ",;\t|"
# Split at their commas, these would lose the numbers that touch a bracket.
_JSON_OR_MARKUP = re.compile(r"\s*(\{|\[\s*([\[{\d-]|$)|<[?!]|<html)")
_COMMENT_MARK = re.compile(r"^# +(?=[^\W\d])")


def read(path: Path, options: DataOptions) -> Archive | Grid:
    with read_lines(path, options) as file:
        head = file.readlines(_SAMPLE_CHARACTERS)
        filled = [line for line in head if line.strip()]
        sample = ([line for line in filled if not line.startswith("#")] or filled)[:_SAMPLE_LINES]
        if libsvm.looks_like(sample):
            file.close()  # It holds the whole text.
            return libsvm.read(path, options)
        dialect = _dialect(sample, options.separator)
        if sample and _JSON_OR_MARKUP.match(sample[0]) and not options.separator:
            raise InputError(f"{path.name} holds JSON or markup. Give a {SUPPORTED} file.")
        # Files that were joined end to end each bring a byte-order mark.
        lines = (line.removeprefix("\ufeff") for line in chain(_uncomment_top(head), file))
        return Grid.of(_rows(lines, dialect, path.name), dialect["delimiter"])


def _uncomment_top(lines: list[str]) -> list[str]:
    """numpy.savetxt writes its header as a comment."""
    top = next((at for at, line in enumerate(lines) if not _COMMENT_MARK.match(line)), 0)
    return [_COMMENT_MARK.sub("", line) for line in lines[:top]] + lines[top:]


def _dialect(sample: list[str], separator: str | None) -> dict:
    body = sample[len(sample) // 2 :]
    common = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in body) > len(body)]
    if separator is None and common in ([], [","]) and _is_spaced(body):
        separator = " "
    choices = [separator] if separator else common or [","]
    dialect = {"delimiter": choices[0], "quotechar": '"'}
    text = "".join(sample)
    if separator != " " and (len(choices) > 1 or "'" in text or '\\"' in text):
        # Of the readers tried, only this one tells "1,5;2,5" from three comma-separated cells.
        from clevercsv import Detector

        if found := Detector().detect(text, delimiters=choices):
            dialect["delimiter"] = found.delimiter or choices[0]
            dialect["quotechar"] = "'" if found.quotechar == "'" else '"'
            dialect |= {"escapechar": "\\"} if found.escapechar == "\\" else {}
    return dialect


def _is_spaced(lines: list[str]) -> bool:
    """Spaces separate numbers, as numpy.savetxt writes them, but not the words of a label."""
    rows = [line.split()[:_SAMPLE_LINES] for line in lines]
    numerals = {word for row in rows for word in row if is_numeral(word) and word[-1] != ","}
    with_commas = sum(any("," in word and word not in numerals for word in row) for row in rows)
    words = sum(map(len, rows))
    enough = 2 * sum(word in numerals for row in rows for word in row) >= words >= 2 * len(rows)
    return enough and 2 * with_commas < len(rows)


def _rows(lines: Iterable[str], dialect: dict, name: str) -> Iterator[tuple[int, list[str]]]:
    separator = dialect["delimiter"]
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    if separator in " \t" and dialect["quotechar"] == '"':
        lines = (_quote_stray_quote(line, separator) for line in lines)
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


def _quote_stray_quote(line: str, separator: str) -> str:
    """In a file of word vectors, a word may start with a quote that nothing closes."""
    word, _, rest = line.partition(separator) if line.startswith('"') else ("", "", "")
    if rest and '"' not in rest and not re.fullmatch(r'"(?:[^"]|"")*"', word):
        return '"' + word.replace('"', '""') + '"' + separator + rest
    return line


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Tell an unclosed quote from a cell that has a line break in it."""
    return any(
        part.count(separator) >= len(cells) - 1 and any(map(is_numeral, part.split(separator)))
        for cell in cells
        for part in cell.split("\n")[1:]
    )
