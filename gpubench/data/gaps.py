"""What happens to gaps, stray words and infinities among the features."""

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
    loss = f"{spoilt.sum():,} of {len(X):,} rows"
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
        dropped = listed(str(row + 1) for row in rows[spoilt])
        note = f"Dropped {loss} for a missing value (counting from 1: {dropped})."
        return X[~spoilt], rows[~spoilt], [note]
    for feature in features:
        holes = gaps[:, feature]
        X[holes, feature] = 2 * np.median(X[~holes, feature] / 2)  # A sum could overflow.
    filled = counted(int(gaps.sum()), "missing value")
    return X, rows, [f"Filled {filled} in {loss} with the median of column {titles}."]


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
