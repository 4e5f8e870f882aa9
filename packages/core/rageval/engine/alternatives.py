"""Scores a sample that has several right answers."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from rageval.sample import ALTERNATIVES, Sample
from rageval.score import Score
from rageval.text.passages import excerpt


async def best_of_alternatives(
    metric: Any, sample: Sample, measure: Callable[[Sample], Awaitable[Score]]
) -> Score:
    """The metric's best score against any of them. A perfect one ends the search."""
    best, others = await measure(sample), sample.metadata.get(ALTERNATIVES)
    reads_it = "ground_truth" in metric.needs or {"usefulness", "rubric"} & set(metric.asks)
    if not (reads_it and isinstance(others, list)):
        return best
    sign = 1 if metric.higher_is_better else -1
    for text in map(str, others):
        if best.status == "failed" or best.value == max(sign, 0):
            break
        score = await measure(replace(sample, ground_truth=text))
        if score.status == "failed":
            return score
        if score.value is not None and (best.value is None or sign * (score - best) > 0):
            best = _against(score, text)
    return best


def _against(score: Score, text: str) -> Score:
    # A span would be read as one of the sample's own ground truth.
    evidence = [replace(e, span=None) if e.about == "ground_truth" else e for e in score.evidence]
    reasons = filter(None, (score.reason, f"against the alternative: {excerpt(text)}"))
    return replace(score, evidence=evidence, reason="; ".join(reasons))
