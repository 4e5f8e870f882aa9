"""The same metrics in the form of Ragas 0.4: fields as keywords, and a `MetricResult`."""

from typing import Any, ClassVar

from rageval import InputError
from rageval.compat.ragas.dataset_schema import SingleTurnSample
from rageval.compat.ragas.metrics import critics, judged, matched
from rageval.compat.ragas.metrics.base import Metric
from rageval.compat.ragas.metrics.matched import DistanceMeasure
from rageval.compat.ragas.metrics.prompted import BaseMetric, MetricResult

__all__ = [
    "AnswerAccuracy",
    "AnswerCorrectness",
    "AnswerRelevancy",
    "BaseMetric",
    "ContextEntityRecall",
    "ContextPrecision",
    "ContextPrecisionWithReference",
    "ContextPrecisionWithoutReference",
    "ContextRecall",
    "ContextRelevance",
    "ContextUtilization",
    "DistanceMeasure",
    "DomainSpecificRubrics",
    "ExactMatch",
    "FactualCorrectness",
    "Faithfulness",
    "InstanceSpecificRubrics",
    "NoiseSensitivity",
    "NonLLMStringSimilarity",
    "ResponseGroundedness",
    "RubricsScoreWithReference",
    "RubricsScoreWithoutReference",
    "SemanticSimilarity",
    "StringPresence",
]


class _Collected(BaseMetric):
    _kind: ClassVar[type[Metric]]
    _name: ClassVar[str]
    _takes: ClassVar[str]
    """The arguments of `ascore`, in order."""
    _models: ClassVar = "llm"
    """The constructor's first arguments."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        settings = {"name": self._name, **_named(self._models, args), **settings}
        settings.pop("with_reference", None)  # a reference is shown if there is one
        vars(self).update(vars(self._kind(**settings)))
        self._settings = [name for name in vars(self) if not name.startswith("_")]

    async def ascore(self, *args: Any, **fields: Any) -> MetricResult:
        fields = {**_named(self._takes, args), **fields}
        if unknown := fields.keys() - set(self._takes.split()):
            raise TypeError(f"{self.name} takes {self._takes.split()}, not {sorted(unknown)}.")
        metric = self._kind(**{name: getattr(self, name) for name in self._settings})
        sample = SingleTurnSample(**fields)
        needed = metric.required_columns["SINGLE_TURN"]
        if lacking := sorted(name for name in needed if getattr(sample, name) is None):
            raise InputError(f"{self.name} needs {' and '.join(lacking)}, which is missing.")
        score = await metric._judged(sample)
        return MetricResult(float(metric._number(score, sample)), score.explanation)


def _named(names: str, args: tuple[Any, ...]) -> dict[str, Any]:
    if len(args) > len(names.split()):
        raise TypeError(f"Only {names.split()} can be passed without their names.")
    return dict(zip(names.split(), args, strict=False))


class AnswerAccuracy(_Collected):
    _kind, _name, _takes = judged.AnswerAccuracy, "answer_accuracy", "user_input response reference"


class AnswerCorrectness(_Collected):
    _kind, _name, _takes = (
        judged.AnswerCorrectness,
        "answer_correctness",
        "user_input response reference",
    )
    _models = "llm embeddings"


class AnswerRelevancy(_Collected):
    _kind, _name, _takes = judged.ResponseRelevancy, "answer_relevancy", "user_input response"
    _models = "llm embeddings"


class ContextEntityRecall(_Collected):
    _kind, _name, _takes = (
        judged.ContextEntityRecall,
        "context_entity_recall",
        "reference retrieved_contexts",
    )


class ContextPrecision(_Collected):
    _kind, _name, _takes = (
        judged.ContextPrecision,
        "context_precision",
        "user_input reference retrieved_contexts",
    )


class ContextPrecisionWithReference(_Collected):
    _kind, _name, _takes = (
        judged.ContextPrecision,
        "context_precision_with_reference",
        "user_input reference retrieved_contexts",
    )


class ContextPrecisionWithoutReference(_Collected):
    _kind, _name, _takes = (
        judged.ContextUtilization,
        "context_precision_without_reference",
        "user_input response retrieved_contexts",
    )


class ContextRecall(_Collected):
    _kind, _name, _takes = (
        judged.LLMContextRecall,
        "context_recall",
        "user_input retrieved_contexts reference",
    )


class ContextRelevance(_Collected):
    _kind, _name, _takes = (
        judged.ContextRelevance,
        "context_relevance",
        "user_input retrieved_contexts",
    )


class ContextUtilization(_Collected):
    _kind, _name, _takes = (
        judged.ContextUtilization,
        "context_utilization",
        "user_input response retrieved_contexts",
    )


class DomainSpecificRubrics(_Collected):
    _kind, _name, _takes = (
        critics.RubricsScore,
        "domain_specific_rubrics",
        "user_input response retrieved_contexts reference_contexts reference",
    )
    _models = "llm rubrics"


class ExactMatch(_Collected):
    _kind, _name, _takes = matched.ExactMatch, "exact_match", "reference response"
    _models = "name"


class FactualCorrectness(_Collected):
    _kind, _name, _takes = judged.FactualCorrectness, "factual_correctness", "response reference"
    _models = "llm mode"


class Faithfulness(_Collected):
    _kind, _name, _takes = (
        judged.Faithfulness,
        "faithfulness",
        "user_input response retrieved_contexts",
    )


class InstanceSpecificRubrics(_Collected):
    _kind, _name, _takes = (
        critics.InstanceRubrics,
        "instance_specific_rubrics",
        "rubrics user_input response retrieved_contexts reference_contexts reference",
    )


class NoiseSensitivity(_Collected):
    _kind, _name, _takes = (
        judged.NoiseSensitivity,
        "noise_sensitivity",
        "user_input response reference retrieved_contexts",
    )


class NonLLMStringSimilarity(_Collected):
    _kind, _name, _takes = (
        matched.NonLLMStringSimilarity,
        "non_llm_string_similarity",
        "reference response",
    )
    _models = "name"


class ResponseGroundedness(_Collected):
    _kind, _name, _takes = (
        judged.ResponseGroundedness,
        "response_groundedness",
        "response retrieved_contexts",
    )


class RubricsScoreWithReference(_Collected):
    _kind, _name, _takes = (
        critics.RubricsScore,
        "rubrics_score_with_reference",
        "user_input response retrieved_contexts reference_contexts reference",
    )
    _models = "llm rubrics"


class RubricsScoreWithoutReference(_Collected):
    _kind, _name, _takes = (
        critics.RubricsScore,
        "rubrics_score_without_reference",
        "user_input response retrieved_contexts reference_contexts reference",
    )
    _models = "llm rubrics"


class SemanticSimilarity(_Collected):
    _kind, _name, _takes = judged.SemanticSimilarity, "semantic_similarity", "reference response"
    _models = "embeddings"


class StringPresence(_Collected):
    _kind, _name, _takes = matched.StringPresence, "string_present", "reference response"
    _models = "name"
