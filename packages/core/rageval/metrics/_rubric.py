import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rageval._util.docs import passes_on_to
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.metrics.base import Metric
from rageval.sample import FIELDS
from rageval.score import Score

_MOST_LEVELS = 101


class Rubric(Metric):
    """1 if an LLM finds that the answer meets a `criterion` given in plain words, else 0.

    With `levels`, it picks one of those, and the score runs from 0 at the lowest to 1 at the
    highest. They are a dict of number to description, or a list from worst (1) to best.

    `sees` names the fields that the LLM is shown, where the sample has them. By default
    those are all four, and the conversation's "history".
    """

    name = "rubric"
    needs: Sequence[str] = ("answer",)
    asks = ("rubric",)
    _levels: Mapping[str, str] = {}

    @passes_on_to(Metric)
    def __init__(
        self,
        criterion: str,
        *,
        sees: Sequence[str] = FIELDS,
        levels: Mapping[float, str] | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if not (isinstance(criterion, str) and criterion.strip()):
            raise InputError("A rubric needs a criterion, as in Rubric('The answer is polite.').")
        if "answer" not in sees or not set(sees) <= {*FIELDS, "history"}:
            raise InputError(f"sees must list 'answer', and any of {', '.join(FIELDS)}, history.")
        self.criterion, self.sees = criterion.strip(), tuple(sees)
        if levels is not None:
            self.levels = self._levels = {f"{n:g}": text for n, text in _checked(levels).items()}
        self._more = ("history",) if sees is FIELDS else ()

    async def _ascore(self, row: Case) -> Score:
        sees = self.sees + self._more
        if not self._levels:
            return Score.share_supported([await row.meets(self.criterion, sees)])
        found = await row.level(self.criterion, self._levels, sees)
        least, *_, most = map(float, self._levels)
        reached = f"level {found.text} of {most:g}"
        evidence = replace(found, text=self._levels[found.text] or reached)
        return Score(
            (float(found.text) - least) / (most - least), "scored", reached, [evidence], found.judge
        )


def _checked(levels: Mapping[float, str] | Sequence[str]) -> dict[float, str]:
    given = levels if isinstance(levels, Mapping) else dict(enumerate(levels, 1))
    is_sound = not isinstance(levels, str) and all(
        isinstance(number, int | float) and math.isfinite(number) and isinstance(text, str)
        for number, text in given.items()
    )
    if not (is_sound and 2 <= len(given) <= _MOST_LEVELS):
        raise InputError(
            f"levels takes 2 to {_MOST_LEVELS} descriptions, as in {{1: 'Rude.', 5: 'Warm.'}}."
        )
    return dict(sorted(given.items()))
