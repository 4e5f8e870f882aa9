"""Criteria in plain words, and graded rubrics."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rageval import InputError, Score, metrics
from rageval.compat.ragas.dataset_schema import NATIVE, SingleTurnSample
from rageval.compat.ragas.metrics.base import MetricType, MetricWithLLM, SingleTurnMetric

_BY_LEVELS = "The descriptions of the levels."
_STOCK = {
    "score1_description": "Wrong, or beside the question.",
    "score2_description": "Partly on the question, with serious errors or gaps.",
    "score3_description": "Mostly right, but unclear or missing something that matters.",
    "score4_description": "Right and clear, with a small flaw or omission.",
    "score5_description": "Right, clear and complete.",
}
_NUMBER = r"(\d+(?:\.\d+)?)"
_RANGE = re.compile(rf"(?i){_NUMBER} ?(?:\([^()]*\) ?)?(?:to|and|-|–|~|到|至) ?{_NUMBER}")
_TOP = re.compile(rf"(?i)(?:out of|满分为?) ?{_NUMBER}")
_SCORING = re.compile(r"(?i)scor|rat(?:e|ing)|scale|grade|return|give|[打评]分|分数")


class _Critic(MetricWithLLM, SingleTurnMetric):
    def _start(self, name: str, llm: Any, required_columns: Any) -> None:
        MetricWithLLM.__init__(self, required_columns or {}, name, llm)

    def _rubric(self, criterion: str, levels: Mapping[float, str] | None = None) -> metrics.Rubric:
        if not (listed := self._required_columns.get(MetricType.SINGLE_TURN)):
            return metrics.Rubric(criterion, levels=levels)
        names = (each.partition(":")[0] for each in listed)
        sees = sorted({"answer", *(NATIVE[name] for name in names if name in NATIVE)})
        return metrics.Rubric(criterion, levels=levels, sees=sees)


class AspectCritic(_Critic):
    """0 or 1. The judge's temperature is 0, so it is asked once, whatever the `strictness`."""

    def __init__(
        self,
        name: str,
        definition: str,
        llm: Any = None,
        required_columns: Any = None,
        output_type: Any = None,
        strictness: int = 1,
        max_retries: int = 1,
    ) -> None:
        self._start(name, llm, required_columns)
        self.definition, self.strictness = definition, strictness

    def _native(self) -> metrics.Metric:
        return self._rubric(self.definition)

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> int:
        return int(float(score))


class SimpleCriteriaScore(AspectCritic):
    """A number on the scale that the `definition` gives, or else from 0 to 5."""

    def _native(self) -> metrics.Metric:
        return self._rubric(self.definition, self._levels)

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> Any:
        return _level(score, self._levels)

    @property
    def _levels(self) -> dict[float, str]:
        asks = _SCORING.search(self.definition)
        text = self.definition[asks.start() :] if asks else self.definition
        ranges = _RANGE.findall(text) or _RANGE.findall(self.definition)
        tops = [("0", top) for top in _TOP.findall(self.definition)]
        written = next(iter(ranges or tops), None) or re.findall(_NUMBER, text)
        ends = set(map(float, written))
        least, most = (min(ends), max(ends)) if len(ends) > 1 else (0, 5)
        steps = 10 if "." in "".join(written) or most - least > 100 else round(most - least)
        return {round(least + (most - least) * n / steps, 6): "" for n in range(steps + 1)}


class RubricsScore(_Critic):
    """The number in the key of the description that fits."""

    def __init__(
        self,
        name: str = "domain_specific_rubrics",
        rubrics: Mapping[str, str] | None = None,
        llm: Any = None,
        required_columns: Any = None,
        output_type: Any = None,
        max_retries: int = 1,
    ) -> None:
        self._start(name, llm, required_columns)
        self.rubrics = dict(rubrics or _STOCK)

    def _native(self) -> metrics.Metric:
        return self._rubric(_BY_LEVELS, _numbered(self.rubrics))

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> Any:
        return _level(score, _numbered(self.rubrics))


class _OwnLevels(metrics.Metric):
    needs = ("answer", "rubrics")
    asks = ("rubric",)

    async def _ascore(self, row: metrics.Case) -> Score:
        return await metrics.Rubric(_BY_LEVELS, levels=_numbered(row["rubrics"]))._ascore(row)


@dataclass
class InstanceRubrics(MetricWithLLM, SingleTurnMetric):
    """As `RubricsScore`, by each sample's own `rubrics`."""

    name: str = "instance_rubrics"
    _needs = "rubrics"

    def _native(self) -> metrics.Metric:
        return _OwnLevels()

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> Any:
        return _level(score, _numbered(sample.rubrics or {}))


def _numbered(rubrics: Mapping[str, str]) -> dict[float, str]:
    numbers = [re.search(r"(?:(?<![a-z])-)?\d+", str(key)) for key in rubrics]
    levels = {float(n[0]): text for n, text in zip(numbers, rubrics.values(), strict=True) if n}
    if len(levels) < len(rubrics):
        raise InputError("Each key of a rubric needs a number of its own, as 'score1_description'.")
    return levels


def _level(score: Score, levels: Mapping[float, str]) -> Any:
    value = round(min(levels) + float(score) * (max(levels) - min(levels)), 6)
    return int(value) if value == int(value) else value
