"""The check for columns of a table that would drown the others."""

import shlex

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.phrases import listed, quoted
from gpubench.errors import InputError

_DOMINANT_SHARE = 0.9
_FEWEST_COLUMNS = 5


def refuse_dominant_column(dataset: Dataset) -> None:
    """Stop if one of five or more features holds 90% of the variance, or likely ids hold half."""
    if not dataset.is_table:
        return
    variances = np.var(dataset.X / np.abs(dataset.X).max(), axis=0)  # so that no square overflows
    top, total = [int(variances.argmax())], variances.sum()
    if len(variances) < _FEWEST_COLUMNS or variances[top] <= _DOMINANT_SHARE * total:
        top = list(dataset.doubts)
        if 2 * variances[top].sum() <= total:
            return
    names = [dataset.feature_names[at] if dataset.feature_names else str(at + 1) for at in top]
    raise InputError(
        f"Column {listed(map(quoted, names))} holds {variances[top].sum() / total:.1%} of the "
        f"variance of the {len(variances):,} features, so it would decide the result. If it is an "
        f"id, a date or a label, add --ignore {shlex.quote(','.join(names))}. If it is only in "
        "larger units, add --scale standard, or for counts --scale log. "
        "To go on as it is, add --scale none."
    )
