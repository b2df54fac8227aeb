"""What happens to gaps, stray words and infinities among the features."""

from typing import Any

import numpy as np

from gpubench.data.draft import Draft
from gpubench.data.phrases import counted, listed, quoted
from gpubench.errors import InputError


def settle_gaps(
    draft: Draft, source: str, missing: str | None, precomputed: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return finite features, the input position of each of their rows, and what was done."""
    X, rows, table = draft.X, np.arange(len(draft.X)), draft.table
    if np.isfinite(X).all():
        return X, rows, []
    gaps = ~np.isfinite(X)
    if precomputed:
        raise InputError(
            f"{_describe(draft, gaps, source)} Give every distance: with --metric precomputed, "
            "--missing can neither drop a row nor fill a gap."
        )
    spoilt = gaps.any(axis=1)
    loss = _loss(spoilt)
    features = np.flatnonzero(gaps.any(axis=0)).tolist()
    titles = table.titles(draft.features[feature] for feature in features)
    if empty := [draft.features[feature] for feature in np.flatnonzero(gaps.all(axis=0))]:
        cells = filter(None, (table.cell(row, empty[0]) for row in range(len(X))))
        example = next((f", only cells like {quoted(cell)}" for cell in cells), "")
        raise InputError(
            f"Column {table.titles(empty[:1])} of {source} holds no plain, finite number{example}. "
            "Write its values as plain numbers, or leave it out with --ignore."
        )
    if missing is None:
        raise InputError(
            f"{_describe(draft, gaps, source)} Correct it, or add --missing drop "
            f"(loses {loss}) or --missing median (fills each with its column's median), "
            f"or --ignore {'column' if len(features) == 1 else 'columns'} {titles}."
        )
    if missing == "drop":
        if len(X) - spoilt.sum() < 2:
            raise InputError(
                f"--missing drop would lose {loss}. "
                f"Use --missing median, or --ignore the columns with gaps: {titles}."
            )
        return _dropped(X, spoilt)
    return _filled(draft, gaps, column_medians(X[:, features]))


def settle_new_gaps(
    draft: Draft, source: str, medians: np.ndarray | None, drop: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The same for new rows, whose gaps are filled with the `medians` of the swept ones."""
    gaps = ~np.isfinite(draft.X)
    if not gaps.any():
        return draft.X, np.arange(len(gaps)), []
    if medians is not None:
        return _filled(draft, gaps, medians[gaps.any(axis=0)])
    if drop and not gaps.any(axis=1).all():
        return _dropped(draft.X, gaps.any(axis=1))
    raise InputError(
        f"{_describe(draft, gaps, source)} Correct it, leave out the rows that have gaps, or fill "
        "them with the sweep's medians by --missing median."
    )


def column_medians(X: np.ndarray) -> np.ndarray:
    """Of the finite values. Filling the gaps with a median leaves it as it was."""
    return np.array([2 * np.median(one[np.isfinite(one)] / 2) for one in X.T])  # no sum overflows


def _dropped(X: np.ndarray, spoilt: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    dropped = listed(str(row + 1) for row in np.flatnonzero(spoilt))
    note = f"Dropped {_loss(spoilt)} for a missing value (counting from 1: {dropped})."
    return X[~spoilt], np.flatnonzero(~spoilt), [note]


def _filled(
    draft: Draft, gaps: np.ndarray, medians: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """`medians` are those of the columns that have gaps."""
    features = np.flatnonzero(gaps.any(axis=0))
    for feature, median in zip(features, medians, strict=True):
        draft.X[gaps[:, feature], feature] = median
    filled = f"{counted(int(gaps.sum()), 'missing value')} in {_loss(gaps.any(axis=1))}"
    titles = draft.table.titles(draft.features[feature] for feature in features)
    return draft.X, np.arange(len(gaps)), [f"Filled {filled} with the median of column {titles}."]


def _loss(spoilt: Any) -> str:
    return f"{spoilt.sum():,} of {len(spoilt):,} rows"


def _describe(draft: Draft, gaps: np.ndarray, source: str) -> str:
    row, feature = divmod(int(gaps.argmax()), gaps.shape[1])
    table, at = draft.table, draft.features[feature]
    text = table.cell(row, at)
    if table.is_matrix:
        seen, hint = f"is {text or 'NaN'}", f"counting from 1; index [{row}, {at}]"
    else:
        seen = f"holds {quoted(text)}, which is not a finite number" if text else "is empty"
        hint = "counting data rows from 1"
        hint += f"; line {table.lines[row]}" if table.lines else ""
        hint += f"; named {quoted(draft.ids[row])}" if draft.ids else ""
    total = int(gaps.sum())
    others = f" In all, {total:,} values are missing or not finite." if total > 1 else ""
    return f"In {source}, row {row + 1}, column {table.titles([at])} ({hint}) {seen}.{others}"
