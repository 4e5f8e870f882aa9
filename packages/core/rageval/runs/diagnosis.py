"""Why a sample is bad, read from the judgements that its scores already hold."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rageval.runs.tables import Table
from rageval.score import Evidence, Row, Score
from rageval.text.claims import is_refusal, opening_refusal


class Cause(NamedTuple):
    label: str
    advice: str


CAUSES = {
    "retrieval_missed": Cause(
        "Retrieval missed it", "Check that it is indexed; try a larger k or hybrid search"
    ),
    "ranked_low": Cause("Retrieval ranked it low", "Add a reranker, then pass fewer contexts"),
    "ignored": Cause(
        "The model ignored it", "Pass fewer contexts; ask for a complete answer from them"
    ),
    "made_up": Cause(
        "The model made something up", "Ask it to cite, and to say when it does not know"
    ),
    "off_question": Cause(
        "The answer is off the question", "Check query rewriting; put the question last"
    ),
    "unexplained": Cause(
        "Wrong, for an unknown reason", "Add context_recall, faithfulness and answer_completeness"
    ),
}
_LOW = 0.5
_CORRECTNESS = ("FactualCorrectness", "AnswerCorrectness", "AnswerCompleteness")
_RANKS = (
    "ContextPrecision",
    "ContextRelevance",
    "MRR",
    "NDCG",
    "HitRate",
    "RecallAtK",
    "PrecisionAtK",
)


def diagnose(row: Row, metrics: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The keys of CAUSES that apply, in the pipeline's order. `metrics` are the run's settings."""
    scores = {
        metrics[name].get("class"): score
        for name, score in row.scores.items()
        if score.value is not None
    }
    unanswerable = is_refusal(row.sample.ground_truth or "")
    declined = bool(opening_refusal(row.sample.answer or ""))
    uses = next(([e.verdict for e in scores[k].evidence] for k in _RANKS if k in scores), None)
    retrieved = _evidence(scores, ["ContextRecall"], "ground_truth")
    answered = _evidence(scores, _CORRECTNESS, "ground_truth")
    lacking = {each.span for each in retrieved if not each.verdict}
    at_hand = {each.span for each in retrieved} - lacking
    missed = bool(lacking) if retrieved else uses is not None and not any(uses)
    found = {
        "retrieval_missed": missed and not unanswerable,
        "ranked_low": bool(uses and any(uses) and not uses[0]) and not unanswerable,
        "ignored": any(not each.verdict and each.span in at_hand for each in answered)
        or (declined and not (missed or unanswerable) and bool(retrieved or uses)),
        "made_up": any(not e.verdict for e in _evidence(scores, ["Faithfulness"], "answer")),
        "off_question": not declined and scores.get("AnswerRelevancy", 1) < _LOW,
    }
    causes = [cause for cause, applies in found.items() if applies]
    wrong = any(scores.get(kind, 1) < _LOW for kind in _CORRECTNESS)
    return causes or (["unexplained"] if wrong else [])


def _evidence(scores: Mapping[Any, Score], kinds: Iterable[str], about: str) -> list[Evidence]:
    every = (each for kind in kinds if kind in scores for each in scores[kind].evidence)
    return [each for each in every if each.about == about and each.verdict is not None]


def causes_table(counts: Counter[str], samples: int) -> Table:
    rows = [
        [CAUSES[cause].label, count, f"{count / samples:.0%}", CAUSES[cause].advice]
        for cause, count in counts.most_common()
    ]
    return Table(["what went wrong", "samples", "share", "what to try"], rows)
