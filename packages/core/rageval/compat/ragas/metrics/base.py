"""What every metric has in common. Each stands for one of rageval's."""

import asyncio
import logging
import math
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar, NamedTuple

from rageval import JudgeError, Score, metrics
from rageval._util.threads import run_sync
from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.dataset_schema import SingleTurnSample
from rageval.compat.ragas.embeddings import embedder_of
from rageval.compat.ragas.llms import judge_of
from rageval.compat.ragas.run_config import RunConfig

__all__ = ["Metric", "MetricType", "MetricWithEmbeddings", "MetricWithLLM", "SingleTurnMetric"]

_log = logging.getLogger("rageval")


class MetricType(Enum):
    SINGLE_TURN = "single_turn"
    MULTI_TURN = "multi_turn"


class _Adapted(NamedTuple):
    language: str


@dataclass
class Metric:
    """One of your own defines `_single_turn_ascore(sample, callbacks)`."""

    _required_columns: dict[MetricType, set[str]] = field(default_factory=dict, repr=False)
    name: str = ""
    _needs: ClassVar[str] = ""

    def __post_init__(self) -> None:
        self.name = self.name or type(self).name or type(self).__name__.lower()

    @property
    def required_columns(self) -> dict[str, set[str]]:
        given = self._required_columns.get(MetricType.SINGLE_TURN, self._needs.split())
        return {"SINGLE_TURN": {each for each in given if ":" not in each}}

    def __getattr__(self, name: str) -> Any:
        advice = " Use get_prompts() and set_prompts(name=text)." * ("prompt" in name)
        raise AttributeError(f"{type(self).__name__} has no '{name}' here.{advice}")

    def init(self, run_config: RunConfig | None = None) -> None:
        """Nothing needs it."""

    async def single_turn_ascore(
        self, sample: SingleTurnSample, callbacks: Any = None, timeout: float | None = None
    ) -> Any:
        async with asyncio.timeout(timeout):
            return await self._single_turn_ascore(sample, callbacks)

    def single_turn_score(self, sample: SingleTurnSample, callbacks: Any = None) -> Any:
        return run_sync(self.single_turn_ascore(sample, callbacks))

    def multi_turn_score(self, *args: Any, **options: Any) -> Any:
        refuse("multi-turn scoring", "rageval.evaluate takes rows with a list of `messages`")

    multi_turn_ascore = multi_turn_score

    def get_prompts(self) -> dict[str, str]:
        return self._bound(None).get_prompts()

    async def adapt_prompts(self, language: str, *args: Any, **options: Any) -> dict[str, Any]:
        return dict.fromkeys(self.get_prompts(), _Adapted(language))

    def set_prompts(self, **prompts: Any) -> None:
        """Those of `adapt_prompts`, or texts under the names of `get_prompts`."""
        if not all(isinstance(each, str | _Adapted) for each in prompts.values()):
            refuse("prompt objects", "Pass texts, under the names that get_prompts() gives")
        vars(self).setdefault("_prompts", {}).update(prompts)

    def save_prompts(self, *args: Any, **options: Any) -> Any:
        refuse("prompt files", "English and Chinese ship, and a translation is cached")

    load_prompts = train = save_prompts

    async def _single_turn_ascore(self, sample: SingleTurnSample, callbacks: Any = None) -> Any:
        return self._number(await self._judged(sample), sample)

    async def _judged(self, sample: SingleTurnSample) -> Score:
        score = await self._bound(None).ascore(sample._native())
        if score.status == "failed":
            raise JudgeError(score.reason)
        if score.value is None:
            _log.warning("%s is NaN: %s", self.name, score.reason)
        return score

    @property
    def _is_custom(self) -> bool:
        return type(self)._single_turn_ascore is not Metric._single_turn_ascore

    @property
    def _key(self) -> str:
        return f"{self.name}(mode={mode})" if (mode := getattr(self, "mode", None)) else self.name

    def _bound(self, run_config: RunConfig | None) -> metrics.Metric:
        ours = self._native()
        ours.name = self._key
        ours.llm = judge_of(getattr(self, "llm", None), run_config)
        ours.embeddings = embedder_of(getattr(self, "embeddings", None))
        ours = ours.adapt(getattr(self, "language", "english"))
        for name, prompt in vars(self).get("_prompts", {}).items():
            is_text = isinstance(prompt, str)
            ours = ours.with_prompts(**{name: prompt}) if is_text else ours.adapt(prompt.language)
        return ours

    def _native(self) -> metrics.Metric:
        raise NotImplementedError(f"{type(self).__name__} must define _single_turn_ascore.")

    def _number(self, score: Score, sample: SingleTurnSample) -> Any:
        return math.nan if score.value is None else self._on_its_scale(score, sample)

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> Any:
        return score.value


@dataclass
class SingleTurnMetric(Metric):
    pass


@dataclass
class MetricWithLLM(Metric):
    llm: Any = field(default=None, repr=False)
    output_type: Any = field(default=None, repr=False)
    max_retries: int = field(default=1, repr=False)


@dataclass
class MetricWithEmbeddings(Metric):
    embeddings: Any = field(default=None, repr=False)
