"""From each method's choices on every set and seed, to ranks over the sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from gpubench.analysis.study.significance import DECIMALS, significance
from gpubench.grid.cells import RAW


def rank(choices: Sequence[dict[str, Any]], chosen_by: str) -> dict[str, Any]:
    """Return an entry of `rankings` in run.json. `choices` has every set, seed and method.

    A method with no result on a set, in any seed, ranks last there and loses there in the tests.
    It has no mean accuracy, since leaving out a hard set would flatter it.
    """
    found = {
        (row["dataset"], row["seed"], row["method"]): row
        for row in choices
        if row["chosen_by"] == chosen_by
    }
    sets, seeds, methods = (list(dict.fromkeys(axis)) for axis in zip(*found, strict=True))

    def column(name: str) -> np.ndarray:
        """(methods, sets, seeds), with NaN for no result."""
        values = [[[found[s, seed, m][name] for seed in seeds] for s in sets] for m in methods]
        return np.array(values, float)

    accuracy, ari = column("accuracy"), column("ari")
    seconds = {name: column(name) for name in ("setting_seconds", "grid_seconds")}
    means, gain = accuracy.mean(axis=2), accuracy - accuracy[methods.index(RAW)]
    finished, scored = np.isfinite(means), np.round(np.nan_to_num(means), DECIMALS)
    mean_ranks = rankdata(-scored, axis=0).mean(axis=1)
    ranked, rows, by_set = np.argsort(mean_ranks, kind="stable"), [], {}
    for place in ranked:
        mean, spread = _mean_and_spread(accuracy[place])
        rows.append(
            {
                "method": methods[place],
                "chosen_by": chosen_by,
                "mean_rank": float(mean_ranks[place]),
                "mean_accuracy": mean,
                "sd_accuracy": spread,
                "mean_gain": _mean_and_spread(gain[place, finished[place]])[0],
                "mean_ari": _mean_and_spread(ari[place])[0],
                **{name: _mean_and_spread(one[place])[0] for name, one in seconds.items()},
                "sets_missed": int((~finished[place]).sum()),
            }
        )
        by_set[methods[place]] = [_mean_and_spread(one[None]) for one in accuracy[place]]
    tests = significance(scored[ranked].T, [methods[place] for place in ranked])
    return {"methods": rows, "by_set": by_set, **tests}


def _mean_and_spread(values: np.ndarray) -> tuple[float | None, float | None]:
    """Of (sets, seeds): the mean over the sets, and that mean's standard deviation over seeds."""
    if not (values.size and np.isfinite(values).all()):
        return None, None
    by_seed = values.mean(axis=0)
    return float(by_seed.mean()), float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None
