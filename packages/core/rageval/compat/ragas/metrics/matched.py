"""The metrics that compare ids or characters, and need no model."""

from dataclasses import dataclass
from enum import Enum
from importlib import import_module
from typing import Any

from rageval import metrics
from rageval.compat.ragas.dataset_schema import NATIVE
from rageval.compat.ragas.metrics.base import SingleTurnMetric


class DistanceMeasure(Enum):
    LEVENSHTEIN = "Levenshtein"
    HAMMING = "Hamming"
    JARO = "Jaro"
    JARO_WINKLER = "JaroWinkler"


class _Formula(metrics.Metric):
    def __init__(self, owner: "_Matched") -> None:
        super().__init__()
        self._owner = owner

    def _score(self, row: metrics.Case) -> float | None:
        # It declares no `needs`, by which an empty response would be left out, and not a miss.
        given = {**row.sample.metadata, **vars(row.sample)}
        values = [given.get(NATIVE.get(name, name)) for name in self._owner._needs.split()]
        return None if None in values else self._owner._of(*values)


@dataclass
class _Matched(SingleTurnMetric):
    def _native(self) -> metrics.Metric:
        return _Formula(self)

    def _of(self, found: Any, wanted: Any) -> float | None:
        raise NotImplementedError


@dataclass
class IDBasedContextPrecision(_Matched):
    name: str = "id_based_context_precision"
    _needs = "retrieved_context_ids reference_context_ids"

    def _of(self, found: list[Any], wanted: list[Any]) -> float | None:
        return _share_among(found, wanted)


@dataclass
class IDBasedContextRecall(_Matched):
    name: str = "id_based_context_recall"
    _needs = "retrieved_context_ids reference_context_ids"

    def _of(self, found: list[Any], wanted: list[Any]) -> float | None:
        return _share_among(wanted, found)


@dataclass
class ExactMatch(_Matched):
    name: str = "exact_match"
    _needs = "response reference"

    def _of(self, found: str, wanted: str) -> float:
        return found == wanted


@dataclass
class StringPresence(_Matched):
    name: str = "string_present"
    _needs = "response reference"

    def _of(self, found: str, wanted: str) -> float:
        return wanted in found


@dataclass
class _ByDistance(_Matched):
    """As in Ragas, it needs rapidfuzz."""

    distance_measure: DistanceMeasure = DistanceMeasure.LEVENSHTEIN

    def __post_init__(self) -> None:
        import_module("rapidfuzz.distance")

    def _likeness(self, text: str, others: list[str]) -> float:
        measure = getattr(import_module("rapidfuzz.distance"), self.distance_measure.value)
        return max((measure.normalized_similarity(text, each) for each in others), default=0)


@dataclass
class NonLLMStringSimilarity(_ByDistance):
    name: str = "non_llm_string_similarity"
    _needs = "response reference"

    def _of(self, found: str, wanted: str) -> float:
        return self._likeness(found, [wanted])


@dataclass
class NonLLMContextRecall(_ByDistance):
    name: str = "non_llm_context_recall"
    threshold: float = 0.5
    _needs = "retrieved_contexts reference_contexts"

    def _of(self, found: list[str], wanted: list[str]) -> float | None:
        hits = [self._likeness(each, found) > self.threshold for each in wanted]
        return sum(hits) / len(hits) if hits else None


@dataclass
class NonLLMContextPrecisionWithReference(_ByDistance):
    name: str = "non_llm_context_precision_with_reference"
    threshold: float = 0.5
    _needs = "retrieved_contexts reference_contexts"

    def _of(self, found: list[str], wanted: list[str]) -> float:
        ranks = [n for n, t in enumerate(found, 1) if self._likeness(t, wanted) >= self.threshold]
        return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / (len(ranks) or 1)


def _share_among(some: list[Any], others: list[Any]) -> float | None:
    ids = set(map(str, some))
    return len(ids.intersection(map(str, others))) / len(ids) if ids else None
