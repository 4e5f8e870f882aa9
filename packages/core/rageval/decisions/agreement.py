"""How well scores agree with yes-or-no labels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rageval.stats import Estimate, mean_interval

Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]

_RESAMPLES = 1000


def auroc(good: Labels, scores: Scores) -> float:
    """The chance that a good row outscores a bad one. A tie counts as half."""
    bad = np.sort(scores[~good])
    beaten = np.searchsorted(bad, scores[good], "left") + np.searchsorted(
        bad, scores[good], "right"
    )
    return float(beaten.mean() / 2 / len(bad))


def balanced_accuracy(good: Labels, passed: Scores) -> float:
    return float(passed[good].mean() + 1 - passed[~good].mean()) / 2


def kappa(good: Labels, passed: Scores) -> float:
    by_chance = good.mean() * passed.mean() + (1 - good.mean()) * (1 - passed.mean())
    return float(((good == passed).mean() - by_chance) / (1 - by_chance))


def with_interval(
    measure: Callable[[Labels, Scores], float], good: Labels, scores: Scores
) -> Estimate:
    """A 95% bootstrap interval. Good and bad rows are drawn apart, so that each draw has both."""
    random, classes = np.random.default_rng(0), (np.flatnonzero(good), np.flatnonzero(~good))
    draws = (np.concatenate([random.choice(c, len(c)) for c in classes]) for _ in range(_RESAMPLES))
    low, high = np.quantile([measure(good[at], scores[at]) for at in draws], [0.025, 0.975])
    if low == 1:  # resampling a sample with no error would claim certainty
        low = mean_interval([1] * min(map(len, classes))).low
    return Estimate(measure(good, scores), float(low), float(high), len(good))


def best_threshold(good: Labels, scores: Scores) -> tuple[float, float]:
    """The lowest passing score that gives the best balanced accuracy, and that accuracy."""
    cuts = np.unique(scores)
    caught, lost = (np.searchsorted(np.sort(scores[c]), cuts) / c.sum() for c in (~good, good))
    best = int(np.argmax(caught - lost))
    return float(cuts[best] + cuts[max(best - 1, 0)]) / 2, float(1 + caught[best] - lost[best]) / 2
