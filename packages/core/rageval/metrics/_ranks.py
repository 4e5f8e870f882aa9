"""Retrieval metrics from document ids. They need no judge."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any

from rageval._util.docs import passes_on_to
from rageval.datasets.cells import read_grades
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score
from rageval.text.claims import BY_RULE
from rageval.traits import Traits


class RankMetric(Metric):
    """An id that comes again earns nothing more."""

    needs = ("context_ids", "reference_context_ids")
    traits = Traits("ranks")
    asks = ()

    @passes_on_to(Metric)
    def __init__(self, k: int | None = None, **options: Any) -> None:
        """It looks at the first `k` retrieved ids, or all."""
        if k is not None:
            if not (isinstance(k, int) and k >= 1):
                raise InputError(f"k must be a whole number from 1 up, not {k!r}.")
            self.name = f"{self.name.removesuffix('_at_k')}@{k}"
        super().__init__(**options)
        self.k = k

    async def _ascore(self, row: Case) -> Score:
        grades = read_grades(row["reference_context_ids"])
        if not (ideal := sorted(grades.values(), reverse=True)):
            return Score.unscored("no document is marked as relevant")
        ids = row.sample.retrieved_ids or ()
        gains = [grades.pop(each, 0) for each in ids[: self.k]]
        evidence = [
            Evidence(each, gain > 0, "contexts", context_index=at, judge=BY_RULE)
            for at, each, gain in zip(row.sample._ranked or count(), ids, gains, strict=False)
        ]
        return Score(min(self._of(gains, ideal), 1), evidence=evidence, method=BY_RULE)

    def _of(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        raise NotImplementedError


class HitRate(RankMetric):
    """1 if any retrieved document is relevant."""

    name = "hit_rate"

    def _of(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return any(gains)


class MRR(RankMetric):
    """1 / the rank of the first relevant document."""

    name = "mrr"

    def _of(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return next((1 / rank for rank, gain in enumerate(gains, 1) if gain), 0)


class NDCG(RankMetric):
    """Sum of grade / log2(rank + 1), over the same sum for the best possible ranking."""

    name = "ndcg"

    def _of(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        found, best = (
            sum(gain / math.log2(rank + 1) for rank, gain in enumerate(each, 1))
            for each in (gains, ideal[: self.k])
        )
        return found / best


class PrecisionAtK(RankMetric):
    """Relevant documents retrieved / k, or / all retrieved if no k is set."""

    name = "precision_at_k"

    def _of(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return sum(map(bool, gains)) / (self.k or len(gains) or 1)


class RecallAtK(RankMetric):
    """Relevant documents retrieved / all relevant documents."""

    name = "recall_at_k"

    def _of(self, gains: Sequence[float], ideal: Sequence[float]) -> float:
        return sum(map(bool, gains)) / len(ideal)
