from collections.abc import Sequence
from typing import Any

from rageval._util.docs import passes_on_to
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.metrics.base import Metric
from rageval.sample import FIELDS
from rageval.score import Score


class Rubric(Metric):
    """1 if an LLM finds that the answer meets a `criterion` given in plain words, else 0.

    `sees` names the fields that the LLM is shown, where the sample has them. By default
    those are all four, and the conversation's "history".
    """

    name = "rubric"
    needs = ("answer",)
    asks = ("rubric",)

    @passes_on_to(Metric)
    def __init__(self, criterion: str, *, sees: Sequence[str] = FIELDS, **options: Any) -> None:
        super().__init__(**options)
        if not (isinstance(criterion, str) and criterion.strip()):
            raise InputError("A rubric needs a criterion, as in Rubric('The answer is polite.').")
        if "answer" not in sees or not set(sees) <= {*FIELDS, "history"}:
            raise InputError(f"sees must list 'answer', and any of {', '.join(FIELDS)}, history.")
        self.criterion, self.sees = criterion.strip(), tuple(sees)
        self._more = ("history",) if sees is FIELDS else ()

    async def _ascore(self, row: Case) -> Score:
        return Score.share_supported([await row.meets(self.criterion, self.sees + self._more)])
