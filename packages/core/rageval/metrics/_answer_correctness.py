import math
from collections.abc import Sequence
from typing import Any, Literal, Self

from rageval._util.docs import passes_on_to
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.judges.base import Task
from rageval.metrics._against_ground_truth import AgainstGroundTruth, factual_f1, factual_share
from rageval.metrics.base import Metric
from rageval.score import Score, judged_by
from rageval.traits import Traits


class AnswerCorrectness(AgainstGroundTruth):
    """Weighted mean of similarity and facts: `weights` are [similarity, factual].

    The factual part is the share of the answer's claims that the ground truth supports, or if
    `factual` is "f1", `factual_correctness`.
    """

    name = "answer_correctness"
    traits = Traits("correctness")

    @passes_on_to(Metric)
    def __init__(
        self,
        *,
        weights: Sequence[float] = (0.5, 0.5),
        factual: Literal["share", "f1"] = "share",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if len(weights) != 2 or min(weights) < 0 or not 0 < sum(weights) < math.inf:
            raise InputError("weights must be [similarity, factual]: not negative, not both 0.")
        if factual not in ("share", "f1"):
            raise InputError(f"factual must be 'share' or 'f1', not {factual!r}.")
        self.weights, self.factual = tuple(weights), factual
        tasks: tuple[Task, Task] = ("similarity", "support")
        self.asks = tuple(task for task, weight in zip(tasks, weights, strict=True) if weight)

    @classmethod
    @passes_on_to(Metric)
    def ragas(cls, **options: Any) -> Self:
        """Ragas's definition: 0.25 similarity and 0.75 F1. Ragas writes it `[0.75, 0.25]`."""
        return cls(weights=(0.25, 0.75), factual="f1", **options)

    async def _compare(self, row: Case) -> Score:
        share = self.weights[0] / sum(self.weights)
        facts = Score(0)
        if share < 1:
            facts = await (factual_f1 if self.factual == "f1" else factual_share)(row)
        if facts.value is None or not share:
            return facts
        cosine = await row.similarity()

        def blend(factual: float) -> float:
            return min(share * (cosine.probability or 0) + (1 - share) * factual, 1)

        evidence = [*facts.evidence, cosine]
        soft = None if facts.soft is None else blend(facts.soft)
        return Score(
            blend(facts.value), "scored", facts.reason, evidence, judged_by(evidence), soft
        )
