"""Labels as stored, numbers or text, to class codes."""

import re
import unicodedata
from typing import Any

import numpy as np

from gpubench.data.matrix import is_sparse, on_host
from gpubench.data.phrases import counted, listed, quoted
from gpubench.errors import InputError

# In order of preference, and in lower case.
LIKELY_LABEL_NAMES = ("label", "labels", "class", "target", "y")

# How R, pandas, Excel, Weka and databases write a blank. "None" is too often a real class.
BLANK_SPELLINGS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "?"})

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0{1,2}|\.0+)?")
_SCIENTIFIC = re.compile(r"[+-]?\d\.\d+[eE][+-]\d+")  # As numpy.savetxt writes every number.
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+([eE][+-]?\d+)?")


def label_vector(values: Any, name: str) -> np.ndarray:
    """Return one label a row from a vector, a one-row or one-column matrix or a one-hot matrix."""
    values = on_host(values)
    if hasattr(values, "isna"):  # pandas, whose own blanks NumPy does not know.
        values = np.where(values.isna(), None, values.astype(object))
    elif hasattr(values, "filled"):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.astype(object))
    elif isinstance(values, list | tuple):
        values = np.array(values, dtype=object)
    array = np.asarray(values.toarray() if is_sparse(values) else values)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim == 2 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        return array.argmax(axis=1)
    nested = array.dtype == object and any(np.ndim(value) for value in array.flat)
    if array.ndim != 1 or nested:
        seen = "holds lists" if nested else f"has shape {array.shape}"
        raise InputError(f"{name} {seen}, but labels are one number or word a row.")
    return array


def class_name(value: Any) -> str:
    """Return a label as text, so that 1, 1.0 and " 1" are one class, though "01" is another."""
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", text.strip())  # macOS writes é as two characters.
    if _SCIENTIFIC.fullmatch(text):
        text = str(float(text))
    whole = _WHOLE.fullmatch(text)
    return text if not whole else "0" if whole[1] == "-0" else whole[1]


def _class_names(labels: np.ndarray) -> list[str]:
    """Each row's. Whole numbers are spelled once for each class, which is far quicker."""
    if labels.dtype.kind not in "iu":
        return list(map(class_name, labels.tolist()))
    distinct, places = np.unique(labels, return_inverse=True)
    return named_labels(places, map(class_name, distinct.tolist())).tolist()


def named_labels(codes: np.ndarray, class_names: Any) -> np.ndarray:
    """Return each row's class name, or a blank for the code -1."""
    return np.array([*class_names, ""], dtype=object)[codes]


def could_be_classes(values: np.ndarray) -> bool:
    distinct = set(map(class_name, values.tolist()))
    return 1 < len(distinct) <= len(values) / 2 and not are_measurements(values)


def are_measurements(labels: np.ndarray) -> bool:
    """Say whether these are mostly distinct fractions, such as a regression target."""
    fractions = {name for name in set(_class_names(labels)) if _FRACTION.fullmatch(name)}
    return len(fractions) > min(len(labels) / 2, 20)


def encode_labels(labels: np.ndarray) -> tuple[np.ndarray | None, tuple[str, ...], list[str]]:
    """Return class codes (-1 for a blank), the class names in natural order, and notes."""
    if are_measurements(labels):
        examples = listed((class_name(value) for value in labels[:3].tolist()), 3)
        raise InputError(
            f"The labels are measurements ({examples}, ...), not classes. "
            "Give labels that name classes, or run without them (--labels none)."
        )
    names = _class_names(labels)
    classes = sorted(set(names) - BLANK_SPELLINGS, key=_natural_order)
    if not classes:
        return None, (), ["Every label is blank, so nothing is scored."]
    code_of = {name: code for code, name in enumerate(classes)}
    codes = np.array([code_of.get(name, -1) for name in names], dtype=np.int64)
    notes = []
    if blanks := int(np.sum(codes < 0)):
        spelled = listed(map(quoted, sorted(BLANK_SPELLINGS.intersection(names) - {""})))
        notes.append(
            f"{counted(blanks, 'row has', 'rows have')} a blank label"
            f"{f' (written {spelled})' if spelled else ''}: clustered, but not scored."
        )
    first = {_rough_spelling(name): name for name in reversed(classes)}
    if twins := [name for name in classes if first[_rough_spelling(name)] != name]:
        pair = f"{quoted(first[_rough_spelling(twins[0])])} and {quoted(twins[0])}"
        notes.append(f"Labels that look alike, such as {pair}, are separate classes.")
    return codes, tuple(classes), notes


def encode_groups(groups: np.ndarray) -> np.ndarray:
    """Return a code for each row's group. A blank is a group of its own."""
    codes: dict[str | int, int] = {}
    keys = (
        row if name in BLANK_SPELLINGS else name for row, name in enumerate(_class_names(groups))
    )
    return np.array([codes.setdefault(key, len(codes)) for key in keys], dtype=np.int64)


def _rough_spelling(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def _natural_order(name: str) -> tuple[bool, float, str]:
    is_number = bool(_WHOLE.fullmatch(name) or _FRACTION.fullmatch(name))
    return not is_number, float(name.replace(",", ".")) if is_number else 0.0, name
