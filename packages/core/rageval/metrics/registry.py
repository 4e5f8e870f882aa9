"""The metrics that have a name, and whatever was passed as `metrics` as a checked list."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rageval import metrics as m
from rageval.errors import InputError
from rageval.metrics.base import Metric
from rageval.sample import FIELDS

MetricLike = Metric | type[Metric] | str

FIRST_FOUR = [m.faithfulness, m.answer_relevancy, m.context_precision, m.context_recall]
_OTHERS = (
    *(m.answer_similarity, m.answer_correctness, m.answer_completeness, m.factual_correctness),
    *(m.context_relevance, m.context_utilisation, m.context_entity_recall, m.noise_sensitivity),
    *(m.citation_accuracy, m.refusal_rate, m.hit_rate, m.mrr, m.ndcg, m.precision_at_k),
    *(m.recall_at_k, m.context_utilization, m.consistency, m.tool_call_accuracy),
)
BY_NAME = {each.name: each for each in (*FIRST_FOUR, *_OTHERS)}


def choose_metrics(given: Iterable[MetricLike] | MetricLike) -> list[Metric]:
    several = [given] if isinstance(given, str | Metric | type) else given
    chosen = [_one(each) for each in several]
    for name, count in Counter(metric.name for metric in chosen).items():
        if count > 1:
            raise InputError(f"Two metrics are called '{name}'. Give one another with name=.")
        if name in (*FIELDS, "id"):
            raise InputError(f"A metric cannot be called '{name}', which is a column's name.")
    return chosen


def _one(given: object) -> Metric:
    if isinstance(given, str):
        name = given.strip().lower().replace("-", "_")
        if cut := re.fullmatch(r"(hit_rate|mrr|ndcg|precision|recall)(?:@|_at_)(\d{1,6})", name):
            ranked: Any = type(BY_NAME.get(cut[1]) or BY_NAME[f"{cut[1]}_at_k"])
            return _one(ranked(int(cut[2]), name=name))
        if name not in BY_NAME:
            close = difflib.get_close_matches(name, BY_NAME, n=1)
            guess = f" Did you mean '{close[0]}'?" if close else ""
            names = ", ".join(BY_NAME)
            raise InputError(f"There is no metric '{given}'.{guess} The metrics are: {names}.")
        return BY_NAME[name]
    metric = given() if isinstance(given, type) and issubclass(given, Metric) else given
    if not isinstance(metric, Metric):
        raise InputError(
            f"{type(given).__module__}.{type(given).__name__} is not a metric of rageval. "
            "Import one from rageval.metrics, or subclass Metric."
        )
    metric.validate()
    return metric
