"""Lists of values as they are typed on a command line."""

import argparse
import ast
import re
from contextlib import suppress
from typing import Any

MAX_VALUES = 1000
_WORDS = {"true": True, "false": False}


def whole_numbers(text: str) -> list[int]:
    """Read `2,5,10:50:10`. A range includes its end, and its step defaults to 1."""
    values: list[int] = []
    for part in text.split(","):
        try:
            bounds = [int(bound) for bound in part.split(":")]
            first, last, step = (
                bounds * 2 + [1] if len(bounds) == 1 else [*bounds, 1][: max(3, len(bounds))]
            )
        except ValueError:
            raise argparse.ArgumentTypeError(
                f"{part!r} is not a whole number or a range FIRST:LAST[:STEP]"
            ) from None
        if step < 1 or last < first:
            raise argparse.ArgumentTypeError(f"the range {part!r} must go upwards")
        if len(values) + (last - first) // step >= MAX_VALUES:
            raise argparse.ArgumentTypeError(f"{text!r} has more than {MAX_VALUES:,} values")
        values += range(first, last + 1, step)
    return values


def numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0.01,0.1") from None


def parameter_values(text: str) -> dict[str, dict[str, list[Any]]]:
    """Read `lle.reg=1e-3,1e-2`. A value is a Python literal, a range, or else text."""
    target, _, listed = text.partition("=")
    method, _, name = target.strip().rpartition(".")
    if not (method and name and listed.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form lle.reg=1e-3,1e-2")
    with suppress(ValueError, SyntaxError):  # first, since a literal may hold commas
        return {method: {name: ast.literal_eval(f"[{listed}]")}}
    return {method: {name: [one for part in listed.split(",") for one in _values(part.strip())]}}


def _values(text: str) -> list[Any]:
    if re.fullmatch(r"\d+(:\d+){1,2}", text):
        return whole_numbers(text)
    with suppress(ValueError, SyntaxError):
        return [ast.literal_eval(text)]
    with suppress(ValueError):
        return [float(text)]  # such as inf
    return [_WORDS.get(text.lower(), text)]
