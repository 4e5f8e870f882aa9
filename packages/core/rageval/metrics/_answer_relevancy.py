from typing import Any

from rageval._util.docs import passes_on_to
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.metrics.base import Metric
from rageval.score import Score
from rageval.traits import Traits


class AnswerRelevancy(Metric):
    """How well the answer addresses the question, true or not. A non-answer is 0.

    An LLM writes `strictness` questions from the answer alone, and the score is their mean cosine
    with the real one. The local judge rates the pair directly.
    """

    name = "answer_relevancy"
    traits = Traits("relevancy")
    needs = ("question", "answer")
    asks = ("relevancy",)

    @passes_on_to(Metric)
    def __init__(self, *, strictness: int = 3, **options: Any) -> None:
        super().__init__(**options)
        if not (isinstance(strictness, int) and 1 <= strictness <= 20):
            raise InputError(f"strictness must be a whole number from 1 to 20, not {strictness!r}.")
        self.strictness = strictness

    async def _ascore(self, row: Case) -> Score:
        found = await row.relevancy(self.strictness)
        return Score(found.value, reason=found.reason, evidence=found.evidence, method=found.method)
