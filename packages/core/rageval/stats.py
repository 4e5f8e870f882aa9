"""How far a mean of scores can be trusted."""

import math
from collections.abc import Hashable, Sequence
from itertools import zip_longest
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


Clusters = Sequence[Hashable]
"""For each value, its conversation. A false one, or none at all, stands alone."""


def mean_interval(
    values: Sequence[float], confidence: float = 0.95, clusters: Clusters = ()
) -> Estimate:
    """Wilson's interval, narrowed by how much less the values vary than passes and fails would.

    Scores pile up at 1, where the usual interval is too narrow and, if all are 1, has no width.
    One imagined pass-or-fail value keeps a few equal scores from claiming certainty.
    """
    count, mean = len(values), fmean(values)
    most = mean * (1 - mean)
    groups = _grouped(values, clusters)
    squares = sum((total - size * mean) ** 2 for total, size in groups)
    # If each cluster passed or failed as a whole.
    widest = sum(size**2 for _, size in groups) / count
    imagined = widest * count / len(groups)
    dispersion = min((squares / most + imagined) / count, widest) if most > 1e-12 else widest
    is_exact = dispersion == widest
    critical = _normal(confidence) if is_exact else student_t(confidence, len(groups) - 1)
    return _wilson(mean, critical**2 * dispersion / count, count)


def difference_interval(
    differences: Sequence[float], confidence: float = 0.95, clusters: Clusters = ()
) -> Estimate:
    """The mean of paired differences, with the shifts that a sign-flip test would not reject.

    Most pairs do not change at all, so one imagined change, as large as the largest, keeps a few
    quiet pairs from claiming certainty.
    """
    count, mean, z = len(differences), fmean(differences), _normal(confidence)
    groups = _grouped(differences, clusters)
    if len(groups) <= z**2:
        return Estimate(mean, -1, 1, count)
    largest = max(abs(total) for total, _ in groups)
    squares = sum((total - size * mean) ** 2 for total, size in groups)
    imagined = largest if largest > 1e-9 else count / len(groups)
    half = z * math.sqrt((squares + imagined**2) / (1 - z**2 / len(groups))) / count
    return Estimate(mean, max(mean - half, -1), min(mean + half, 1), count)


def corrected_mean(
    labels: Sequence[float], scores: Sequence[float], mean_score: float, total: int
) -> Estimate:
    """The labels' mean over all rows, by prediction-powered inference with a tuned weight (PPI++).

    `scores` are the judge's for the labelled rows, and `mean_score` its mean over all `total`. The
    worse the judge, the less it weighs, down to the labels' own mean.
    """
    count, label_mean, score_mean = len(labels), fmean(labels), fmean(scores)
    pairs = [(y - label_mean, x - score_mean) for y, x in zip(labels, scores, strict=True)]
    spread = sum(x * x for _, x in pairs)
    weight = max(sum(y * x for y, x in pairs) / spread, 0) if spread > 1e-12 else 0
    if not weight or count == total:
        return mean_interval(labels)._replace(n=total)
    shift = mean_score - score_mean
    mean = min(max(label_mean + weight * shift, 0), 1)
    variance = sum(y * y for y, _ in pairs) / (count - 1)
    # One imagined error, because a few labels often show none.
    errors = sum((y - weight * x) ** 2 for y, x in pairs) + max(abs(y) for y, _ in pairs) ** 2
    squared = errors / (count - 2) * (1 / count - 1 / total + shift**2 / spread) + variance / total
    most = max(mean * (1 - mean), label_mean * (1 - label_mean) / 2)
    return _wilson(mean, student_t(0.95, count - 2) ** 2 * squared / most, total)


def _grouped(values: Sequence[float], clusters: Clusters) -> list[tuple[float, int]]:
    """Each cluster's sum and size."""
    alone, groups = [], dict[Hashable, tuple[float, int]]()
    for value, cluster in zip_longest(values, clusters):
        if cluster:
            total, size = groups.get(cluster, (0, 0))
            groups[cluster] = total + value, size + 1
        else:
            alone.append((value, 1))
    return [*alone, *groups.values()]


def _wilson(mean: float, weight: float, count: int) -> Estimate:
    centre = (mean + weight / 2) / (1 + weight)
    half = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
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
