"""What happens to gaps, stray words and infinities among the features."""

import numpy as np

from gpubench.data.draft import Draft
from gpubench.data.phrases import column_title, counted, listed, quoted
from gpubench.errors import InputError


def refuse_gaps(draft: Draft, source: str, remedy: str) -> None:
    gaps = ~np.isfinite(draft.X)
    if gaps.any():
        raise InputError(f"{_describe(draft, gaps, source)} {remedy}")


def settle_gaps(
    draft: Draft, source: str, missing: str | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return finite features, the input position of each of their rows, and what was done."""
    if missing not in (None, "drop", "median"):
        raise InputError(f"--missing is {quoted(missing)}; choose drop or median.")
    X, rows = draft.X, np.arange(len(draft.X))
    gaps = ~np.isfinite(X)
    if not gaps.any():
        return X, rows, []
    spoilt = gaps.any(axis=1)
    loss = f"{spoilt.sum():,} of {len(X):,} rows"
    features = np.flatnonzero(gaps.any(axis=0)).tolist()
    titles = listed(_title(draft, feature) for feature in features)
    if empty := np.flatnonzero(gaps.all(axis=0)).tolist():
        cells = (draft.cell_text(row, empty[0]) for row in range(len(X))) if draft.cell_text else ()
        example = next((f", only cells like {quoted(cell)}" for cell in cells if cell), "")
        raise InputError(
            f"Column {_title(draft, empty[0])} of {source} holds no plain, finite number{example}. "
            "Write its values as plain numbers, or leave it out with --ignore."
        )
    if missing is None:
        raise InputError(
            f"{_describe(draft, gaps, source)} Correct the file, or add --missing drop "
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
    if draft.cell_text is None:
        value = draft.X[row, feature]
        seen = f"is {'NaN' if np.isnan(value) else value}"
        hint = f"counting from 1; index [{row}, {_position(draft, feature)}]"
    else:
        text = draft.cell_text(row, feature)
        seen = f"holds {quoted(text)}, which is not a finite number" if text else "is empty"
        hint = "counting data rows from 1"
        hint += f"; line {draft.lines[row]}" if draft.lines else ""
        hint += f"; named {quoted(draft.ids[row])}" if draft.ids else ""
    total = int(gaps.sum())
    others = f" In all, {total:,} values are missing or not finite." if total > 1 else ""
    return f"In {source}, row {row + 1}, column {_title(draft, feature)} ({hint}) {seen}.{others}"


def _position(draft: Draft, feature: int) -> int:
    return feature if draft.positions is None else draft.positions[feature]


def _title(draft: Draft, feature: int) -> str:
    name = draft.feature_names[feature] if draft.feature_names else ""
    position = _position(draft, feature)
    return column_title("" if name == str(position + 1) else name, position)
