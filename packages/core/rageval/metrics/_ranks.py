"""Retrieval metrics that need no judge."""

import copy
import math
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, Self

from rageval._util.docs import passes_on_to
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.metrics.base import Metric
from rageval.metrics.matching import Match, checked, choose_match, ranking
from rageval.sample import Sample
from rageval.score import Evidence, Score
from rageval.text.claims import BY_RULE
from rageval.traits import Traits

_NEEDS = {
    "id": ("context_ids", "reference_context_ids"),
    "text": ("contexts", "reference_contexts"),
}


class Tally(NamedTuple):
    gains: list[float]
    """At each rank, the highest grade of what was not found before."""
    relevant: int
    """How many ranks count as relevant."""
    share_found: float
    ideal: list[float]
    """The gains of the best ranking."""


class RankMetric(Metric):
    """A passage that is found again earns nothing more."""

    needs: Sequence[str] = _NEEDS["id"]
    traits = Traits("ranks")
    asks = ()
    _match: Match | None = None

    @passes_on_to(Metric)
    def __init__(self, k: int | None = None, *, match: Match | None = None, **options: Any) -> None:
        """It looks at the first `k` contexts, or all, and can `match` them by "id", "text" or
        "document". By default the data decides."""
        if k is not None:
            if not (isinstance(k, int) and k >= 1):
                raise InputError(f"k must be a whole number from 1 up, not {k!r}.")
            self.name = f"{self.name.removesuffix('_at_k')}@{k}"
        super().__init__(**options)
        self.k, self._match = k, checked(match)
        if match:
            self._needs_for(match)

    def settings(self) -> dict[str, Any]:
        return super().settings() | ({} if self._match in (None, "id") else {"match": self._match})

    def _by(self, match: Match) -> Self:
        if self._match:
            return self
        (twin := copy.copy(self))._match = match
        twin._needs_for(match)
        return twin

    def _needs_for(self, match: Match) -> None:
        self.needs = _NEEDS.get(match, ())

    def _lacking(self, sample: Sample) -> Score | None:
        if self._match is None and sample.has("reference_contexts") and sample.has("contexts"):
            return None
        return super()._lacking(sample)

    async def _ascore(self, row: Case) -> Score:
        try:
            match = self._match or choose_match([row.sample])
        except InputError as error:
            return Score.unscored(str(error))
        if (matched := ranking(row.sample, match)) is None:
            return Score.unscored(f"it lacks what matching by {match} needs")
        if not matched.wanted:
            return Score.unscored("no document is marked as relevant")
        left, gains, evidence = dict(matched.wanted), list[float](), []
        ideal = sorted(left.values(), reverse=True)
        for at, (name, same) in zip(
            row.sample._ranked or count(), matched.found[: self.k], strict=False
        ):
            new = sorted(left.pop(each) for each in same if each in left)
            gains.append(new[-1] if new else 0)
            for grade in new[:-1]:  # the best ranking would have them at one rank too
                ideal.remove(grade)
            # Two pieces of one passage are both relevant. The same id twice is one.
            is_relevant = bool(gains[-1] if match == "id" else same)
            evidence.append(
                Evidence(name, is_relevant, "contexts", context_index=at, judge=BY_RULE)
            )
        relevant = sum(bool(each.verdict) for each in evidence)
        value = self._of(
            Tally(gains, relevant, (len(matched.wanted) - len(left)) / len(matched.wanted), ideal)
        )
        return Score(min(value, 1), evidence=evidence, method=f"{BY_RULE}, matched by {match}")

    def _of(self, tally: Tally) -> float:
        raise NotImplementedError


def matched_alike(
    metrics: list[Metric],
    samples: Iterable[Sample],
    match: Match | None = None,
    *,
    of_a_retriever: bool = False,
) -> list[Metric]:
    """With one way of matching for all the samples, where the user has not chosen one."""
    if not any(isinstance(each, RankMetric) and not each._match for each in metrics):
        return metrics
    match = match or choose_match(samples, of_a_retriever=of_a_retriever)
    return [each._by(match) if isinstance(each, RankMetric) else each for each in metrics]


class HitRate(RankMetric):
    """1 if any retrieved document is relevant."""

    name = "hit_rate"

    def _of(self, tally: Tally) -> float:
        return any(tally.gains)


class MRR(RankMetric):
    """1 / the rank of the first relevant document."""

    name = "mrr"

    def _of(self, tally: Tally) -> float:
        return next((1 / rank for rank, gain in enumerate(tally.gains, 1) if gain), 0)


class NDCG(RankMetric):
    """Sum of grade / log2(rank + 1), over the same sum for the best possible ranking."""

    name = "ndcg"

    def _of(self, tally: Tally) -> float:
        found, best = (
            sum(gain / math.log2(rank + 1) for rank, gain in enumerate(each, 1))
            for each in (tally.gains, tally.ideal[: self.k])
        )
        return found / best


class PrecisionAtK(RankMetric):
    """Relevant documents retrieved / k, or / all retrieved if no k is set."""

    name = "precision_at_k"

    def _of(self, tally: Tally) -> float:
        return tally.relevant / (self.k or len(tally.gains) or 1)


class RecallAtK(RankMetric):
    """Relevant documents retrieved / all relevant documents."""

    name = "recall_at_k"

    def _of(self, tally: Tally) -> float:
        return tally.share_found
