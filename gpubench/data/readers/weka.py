"""Weka's ARFF, dense or sparse."""

import re
from pathlib import Path

import numpy as np

from gpubench.data.formats import open_text
from gpubench.data.table import TEXT, Column, Table
from gpubench.errors import InputError

_NUMERIC_TYPES = ("NUMERIC", "REAL", "INTEGER")
# The library knows no dates and cuts the decimals off an integer, which Weka does not.
_DATE = re.compile(r"^(@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)date\b.*", re.IGNORECASE)
_INTEGER = re.compile(r"^(@attribute\s.*\s)integer$", re.IGNORECASE)
_KEYWORD = re.compile(r"^(@\w+)\s+")


def read(path: Path) -> Table:
    import arff

    with open_text(path) as file:
        try:
            stored = arff.load(map(_adapt, file))
        except arff.ArffException as error:
            # The library's own str() fails when the line that it quotes holds a per cent sign.
            reason = error.message.replace("%d", str(error.line)).strip()
            raise ValueError(reason) from error
    if not stored["data"]:
        raise InputError(f"{path.name} has no rows of data; at least 2 are needed.")
    columns = [
        Column(name, np.array(values, dtype=np.float64))
        if kind in _NUMERIC_TYPES
        else Column(name, np.array([value or "" for value in values], TEXT), categorical=True)
        for (name, kind), values in zip(
            stored["attributes"], zip(*stored["data"], strict=True), strict=True
        )
    ]
    last_is_nominal = isinstance(stored["attributes"][-1][1], list)
    return Table(columns, default_labels=len(columns) - 1 if last_is_nominal else None)


def _adapt(line: str) -> str:
    line = _KEYWORD.sub(r"\1 ", line.strip())
    return _INTEGER.sub(r"\1real", _DATE.sub(r"\1string", line))
