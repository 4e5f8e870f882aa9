"""What every metric has in common."""

import copy
import dataclasses
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

from rageval._util.jsonable import plain_value
from rageval._util.secrets import storable
from rageval._util.threads import in_thread, run_sync
from rageval.datasets.columns import to_sample
from rageval.datasets.limits import within_limits
from rageval.engine.binding import assign
from rageval.engine.case import Case
from rageval.engine.engine import Engine, Options
from rageval.errors import InputError
from rageval.judges.base import EmbedderLike, JudgeLike, Task
from rageval.judges.prompts import Prompts
from rageval.sample import Sample
from rageval.score import Score
from rageval.traits import Traits


class Metric:
    """Arithmetic over judgements. Subclass it and write `_score(row)` or `_ascore(row)`.

    Either returns a number in [0, 1], a `Score`, or None if there is nothing to measure. A row
    that lacks one of `needs` is unscored before the method is called. `asks` names the kinds of
    judgement that it uses. `higher_is_better` and `traits` say how its numbers are read.
    """

    name: str = ""
    needs: Sequence[str] = ()
    asks: Sequence[Task] = ()
    higher_is_better: bool = True
    traits: Any = Traits()
    llm: Any = None
    embeddings: Any = None
    prompts: Prompts = Prompts()

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def __init__(
        self, *, llm: JudgeLike = None, embeddings: EmbedderLike = None, name: str | None = None
    ) -> None:
        """Make the metric.

        Args:
            llm: Its own judge, in place of the run's: any that `evaluate` takes.
            embeddings: Likewise.
            name: What results call it.
        """
        for attribute, value in {"llm": llm, "embeddings": embeddings, "name": name}.items():
            if value is not None:
                setattr(self, attribute, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    def score(self, row: Sample | Mapping[str, Any] | None = None, /, **fields: Any) -> Score:
        """Score one sample: a `row`, or `fields` such as `question=`, `contexts=` and `answer=`."""
        return run_sync(self.ascore(row, **fields))

    async def ascore(
        self, row: Sample | Mapping[str, Any] | None = None, /, **fields: Any
    ) -> Score:
        """As `score`, for a `row` or its `fields`."""
        if row is not None and fields:
            raise InputError("Pass a row or its fields, not both.")
        self.validate()
        sample = within_limits(row if isinstance(row, Sample) else to_sample(row or fields))
        if (lacking := self._lacking(sample)) is not None:
            return lacking
        engine = Engine(assign([self], None, None), Options())
        await engine.prepare()
        return (await engine.score(sample)).scores[self.name]

    def adapt(self, language: str) -> Self:
        """A copy whose LLM prompts are in this `language`. The local judge has no prompts."""
        return self._with(self.prompts.adapt(language))

    def get_prompts(self) -> dict[str, str]:
        """The LLM judge's instructions, by name."""
        return {name: prompt.text for name, prompt in self.prompts.all().items()}

    def with_prompts(self, **texts: str) -> Self:
        """A copy in which `texts` replace some of `get_prompts()`, by name."""
        return self._with(self.prompts.replacing(texts))

    def settings(self) -> dict[str, Any]:
        """Whatever changes this metric's numbers. A run is resumed only if it is the same."""
        declared: Any = dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        own = {
            name: plain_value(getattr(self, name, None))
            for name in (*(each.name for each in declared), *vars(self))
            if not name.startswith("_") and (name == "traits" or not hasattr(Metric, name))
        }
        kept = {name: value for name, value in own.items() if value is not None}
        return {"class": type(self).__name__, **storable(kept)}

    def validate(self) -> None:
        kind = type(self)
        if kind._score is Metric._score and kind._ascore is Metric._ascore:
            raise InputError(f"{kind.__name__} must define _score(row) or _ascore(row).")

    @property
    def _undeclared(self) -> bool:
        """Whether it can reach the judge, and does not say if it will."""
        kind = type(self)
        owners = (self, *(each for each in kind.__mro__ if each is not Metric))
        return kind._ascore is not Metric._ascore and not any("asks" in vars(o) for o in owners)

    def _score(self, row: Case) -> Score | float | None:
        raise NotImplementedError

    async def _ascore(self, row: Case) -> Score | float | None:
        return await in_thread(self._score, row)

    async def _measure(self, case: Case) -> Score:
        if (lacking := self._lacking(case.sample)) is not None:
            return lacking
        outcome: Any = await self._ascore(case)
        if isinstance(outcome, Score):
            return outcome
        if outcome is None:
            return Score.unscored(f"{self.name} gave no value")
        outcome = outcome.item() if hasattr(outcome, "item") else outcome  # numpy's scalars
        if not isinstance(outcome, numbers.Real):
            raise TypeError(f"{self.name} must return a number, not {type(outcome).__name__}.")
        return Score(float(outcome), method="custom")

    def _lacking(self, sample: Sample) -> Score | None:
        missing = [name for name in self.needs if not sample.has(name)]
        return Score.unscored(f"missing {' and '.join(missing)}") if missing else None

    def _with(self, prompts: Prompts) -> Self:
        twin = copy.copy(self)
        object.__setattr__(twin, "prompts", prompts)  # a subclass may be a frozen dataclass
        return twin
