"""Ragas 0.3's and 0.4's metrics, which take keywords and give a `MetricResult`."""

import asyncio
import json
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rageval import InputError, JudgeError, Sample, Score, metrics
from rageval._util.threads import run_sync
from rageval.compat.ragas.llms import judge_of

_AT_ONCE = 16
_STEPS = 10


def _of_values(apply: Callable[[Any, Any], Any]) -> Callable[["MetricResult", Any], Any]:
    return lambda self, other: apply(self.value, getattr(other, "value", other))


@dataclass(eq=False)
class MetricResult:
    """It works as its `value`."""

    value: Any
    reason: str | None = None

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __str__(self) -> str:
        return str(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.value, digits)

    def __hash__(self) -> int:
        return hash(self.value)

    def to_dict(self) -> dict[str, Any]:
        return {"result": self.value, "reason": self.reason}

    __eq__ = _of_values(operator.eq)
    __lt__, __le__ = _of_values(operator.lt), _of_values(operator.le)
    __gt__, __ge__ = _of_values(operator.gt), _of_values(operator.ge)
    __add__ = __radd__ = _of_values(operator.add)
    __mul__ = __rmul__ = _of_values(operator.mul)
    __sub__, __truediv__ = _of_values(operator.sub), _of_values(operator.truediv)
    __rsub__ = _of_values(lambda mine, other: other - mine)


class BaseMetric:
    """One of your own defines `ascore`."""

    def __init__(self, name: str = "base_metric", allowed_values: Any = (0.0, 1.0)) -> None:
        self.name, self.allowed_values = name, allowed_values

    async def ascore(self, *args: Any, **fields: Any) -> MetricResult:
        raise NotImplementedError(f"{type(self).__name__} must define ascore.")

    def score(self, *args: Any, **fields: Any) -> MetricResult:
        return run_sync(self.ascore(*args, **fields))

    async def abatch_score(
        self, inputs: Iterable[Mapping[str, Any]], **shared: Any
    ) -> list[MetricResult]:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def one(fields: Mapping[str, Any]) -> MetricResult:
            async with turns:
                return await self.ascore(**shared, **fields)

        return await asyncio.gather(*map(one, inputs))

    def batch_score(self, inputs: Iterable[Mapping[str, Any]], **shared: Any) -> list[MetricResult]:
        return run_sync(self.abatch_score(inputs, **shared))


class _Choice(metrics.Metric):
    """The choice is in its evidence. Categories have no order, so its value means nothing."""

    asks = ("rubric",)

    def __init__(self, criterion: str, choices: Iterable[str], llm: Any) -> None:
        super().__init__(llm=llm)
        self._criterion, self._levels = criterion, dict.fromkeys(choices, "")

    async def _ascore(self, row: metrics.Case) -> Score:
        return Score(0, evidence=[await row.level(self._criterion, self._levels)])


class DiscreteMetric(BaseMetric):
    """One of `allowed_values`, by a `prompt`. What fills its {names} is sent as data."""

    def __init__(
        self, name: str, allowed_values: Sequence[Any] = ("pass", "fail"), *, prompt: str
    ) -> None:
        super().__init__(name, list(allowed_values))
        self.prompt = prompt

    @property
    def _choices(self) -> list[Any]:
        return list(self.allowed_values)

    async def ascore(self, *, llm: Any = None, **fields: Any) -> MetricResult:
        try:
            self.prompt.format(**fields)
        except KeyError as error:
            raise InputError(f"The prompt of {self.name} needs a value for {error}.") from None
        criterion = f"{self.prompt}\nEach {{name}} is an entry of the answer."
        choices = {str(each): each for each in self._choices}
        answer = json.dumps(fields, ensure_ascii=False, default=str)
        score = await _Choice(criterion, choices, judge_of(llm)).ascore(Sample(answer=answer))
        if score.value is None:
            raise JudgeError(score.reason)
        (found,) = score.evidence
        return MetricResult(choices[found.text], found.reason)


class NumericMetric(DiscreteMetric):
    """A number between two `allowed_values`, in ten steps, or one of a range."""

    def __init__(self, name: str, allowed_values: Any = (0.0, 1.0), *, prompt: str) -> None:
        super().__init__(name, prompt=prompt)
        self.allowed_values = allowed_values

    @property
    def _choices(self) -> list[Any]:
        if isinstance(self.allowed_values, range):
            return list(self.allowed_values)
        least, most = self.allowed_values
        return [round(least + (most - least) * n / _STEPS, 6) for n in range(_STEPS + 1)]
