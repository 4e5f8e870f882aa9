"""How far a mean of scores can be trusted."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple


class Estimate(NamedTuple):
    """A mean with its interval, and the number of values behind it."""

    mean: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.mean:.3f} [{self.low:.3f}, {self.high:.3f}]"


def mean_interval(values: Sequence[float], confidence: float = 0.95) -> Estimate:
    """Wilson's interval, narrowed by how much less the values vary than passes and fails would.

    Scores pile up at 1, where the usual interval is too narrow and, if all are 1, has no width.
    One imagined pass-or-fail value keeps a few equal scores from claiming certainty.
    """
    count, mean = len(values), fmean(values)
    most = mean * (1 - mean)
    squares = sum((value - mean) ** 2 for value in values)
    dispersion = min((squares / most + 1) / count, 1) if most > 1e-12 else 1
    critical = student_t(confidence, count - 1) if dispersion < 1 else _normal(confidence)
    weight = critical**2 * dispersion / count
    centre = (mean + weight / 2) / (1 + weight)
    half = math.sqrt(weight * most + weight**2 / 4) / (1 + weight)
    return Estimate(mean, max(min(centre - half, mean), 0), min(max(centre + half, mean), 1), count)


def student_t(confidence: float, freedom: int) -> float:
    """The two-sided critical value, by Fisher's expansion around the normal one."""
    z, inverse = _normal(confidence), 1 / max(freedom, 1)
    corrections = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term * inverse**power for power, term in enumerate(corrections, 1))


def _normal(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
