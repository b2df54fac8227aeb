"""The interval of a gain, against a textbook interval and by its coverage."""

import numpy as np
import pytest
from scipy.stats import ttest_ind, ttest_rel

from gpubench.scores.gain import Scored, gain_over, score_runs


def noisy_runs(random, classes, difficulty, error_rates):
    """One run a rate. It scrambles the hardest rows, so that runs err together."""
    scrambled = difficulty < np.asarray(error_rates)[:, None]
    return np.where(scrambled, random.integers(0, 3, len(classes)), classes)


def test_with_no_seed_noise_it_is_the_paired_t_interval():
    random = np.random.default_rng(0)
    classes = random.integers(0, 3, 3000)
    runs = [noisy_runs(random, classes, random.random(3000), [rate] * 2) for rate in (0.2, 0.3)]
    gain = gain_over(*(score_runs(classes, one)["accuracy"] for one in runs))
    expected = ttest_rel(*((one[0] == classes) * 1.0 for one in runs)).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_with_no_row_noise_it_is_welchs_interval():
    ours, theirs = np.random.default_rng(0).normal(0.5, [[0.01], [0.05]], (2, 8))
    gain = gain_over(Scored(ours, np.zeros(10**6)), Scored(theirs, np.zeros(10**6)))
    expected = ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_rows_that_all_agree_claim_no_certainty():
    classes = np.arange(10) % 2
    scored = score_runs(classes, np.array([classes, classes]))["accuracy"]
    gain = gain_over(scored, scored)
    assert gain.gain == 0
    assert gain.high == pytest.approx(3 / 10, rel=0.1)  # the rule of three


@pytest.mark.parametrize(("rows", "seed_noise"), [(30, 0.02), (300, 0.0), (1000, 0.15)])
def test_intervals_cover_the_true_gain(rows, seed_noise):
    random = np.random.default_rng(0)

    def gains(n, jitter):
        classes, difficulty = random.choice(3, n, p=[0.6, 0.3, 0.1]), random.random(n)
        ours, theirs = (
            score_runs(classes, noisy_runs(random, classes, difficulty, rate + jitter()))
            for rate in (0.2, 0.4)
        )
        return np.array([gain_over(ours[name], theirs[name]) for name in ("accuracy", "ari")])

    truth = gains(50_000, lambda: np.linspace(-seed_noise, seed_noise, 20))[:, 0]
    trials = np.array(
        [gains(rows, lambda: random.uniform(-seed_noise, seed_noise, 8)) for _ in range(200)]
    )
    coverage = ((trials[..., 1] <= truth) & (truth <= trials[..., 2])).mean(axis=0)
    assert (coverage >= 0.92).all()
    # Nor is that bought with width.
    assert ((trials[..., 2] - truth).mean(axis=0) < 3 * trials[..., 0].std(axis=0)).all()
