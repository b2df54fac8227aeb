"""How much better one way of clustering is than another, with a 95% interval.

Each way is run on several seeds and scored on the same rows. The variance of the mean gain is the
sum of a part from the rows (a paired jackknife) and a part from each side's seeds. Noise that
belongs to one row under one seed falls in both parts, so the interval errs on the wide side.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gpubench.backends.threads import run_tasks
from gpubench.scores import agreement

LEVEL = 0.95


class Gain(NamedTuple):
    gain: float
    low: float
    high: float


class Scored(NamedTuple):
    """One score of several runs."""

    by_seed: np.ndarray  # (seeds,)
    without_row: np.ndarray  # (rows,) the mean over seeds, were that row left out


def score_runs(classes: np.ndarray, runs: np.ndarray) -> dict[str, Scored]:
    """Score the clusters of (seeds, rows) runs by accuracy and ARI. Every row has a class."""
    whole, without = np.empty((2, len(runs))), np.empty((2, *runs.shape))

    def score(seed: int) -> None:
        table = agreement.contingency(classes, clusters := runs[seed])
        right = agreement.matching(table)[classes] == clusters
        whole[:, seed] = right.mean(), agreement.ari(table)
        without[0, seed] = (right.sum() - right) / (len(right) - 1)  # under the same matching
        without[1, seed] = agreement.ari_without_one(table, classes, clusters)

    run_tasks(score, range(len(runs)))
    return dict(zip(("accuracy", "ari"), map(Scored, whole, without.mean(axis=1)), strict=True))


def gain_over(scored: Scored, baseline: Scored, groups: np.ndarray | None = None) -> Gain:
    """`groups` codes the rows that are not independent, which the jackknife leaves out together."""
    paired = scored.without_row - baseline.without_row
    rows = len(paired)
    codes = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    pulls = np.bincount(codes, paired - paired.mean()) * (rows - 1) / rows
    count = rows**2 / (np.bincount(codes) ** 2).sum()  # of equal groups that would tell as much
    # Groups that all agree would claim certainty. So allow for one more that goes each way, as
    # Bonett and Price (2012) do for paired proportions.
    freedom = max(count - 1, 1)
    parts = [(pulls @ pulls * count / freedom + 2 / count**2, freedom)]  # variance and freedom
    for by_seed in scored.by_seed, baseline.by_seed:
        parts.append((by_seed.var(ddof=1) / len(by_seed), len(by_seed) - 1))
    variance = sum(part for part, _ in parts)
    pooled = variance**2 / sum(part**2 / own for part, own in parts)  # Welch-Satterthwaite
    margin = float(stdtrit(pooled, (1 + LEVEL) / 2) * np.sqrt(variance))
    gain = float(scored.by_seed.mean() - baseline.by_seed.mean())
    return Gain(gain, gain - margin, gain + margin)
