"""Why a sample is bad, read from the judgements that its scores already hold."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from rageval.runs.summary import Summary
from rageval.runs.tables import Table
from rageval.score import DECLINES, Evidence, Row, Score
from rageval.text.claims import is_refusal, is_stock_refusal
from rageval.traits import Role, worse_by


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
_CORRECTNESS: tuple[Role, ...] = ("facts", "correctness", "completeness")


def diagnose(row: Row, metrics: Mapping[str, Summary]) -> list[str]:
    """The keys of CAUSES that apply, in the pipeline's order."""

    def scores(*roles: Role) -> list[tuple[Score, bool]]:
        return [
            (score, metrics[name].higher_is_better)
            for role in roles
            for name, score in row.scores.items()
            if metrics[name].traits.role == role and score.value is not None
        ]

    def verdicts(about: str, *roles: Role) -> list[Evidence]:
        every = (each for score, _ in scores(*roles) for each in score.evidence)
        return [each for each in every if each.about == about and each.verdict is not None]

    def low(*roles: Role) -> bool:
        return any(worse_by(float(score), _LOW, up) > 0 for score, up in scores(*roles))

    declined = _declined(row)
    uses = next(([e.verdict for e in s.evidence] for s, _ in scores("usefulness", "ranks")), None)
    retrieved, answered = (
        verdicts("ground_truth", "recall"),
        verdicts("ground_truth", *_CORRECTNESS),
    )
    lacking = {each.span for each in retrieved if not each.verdict}
    at_hand = {each.span for each in retrieved} - lacking
    missed = bool(lacking) if retrieved else uses is not None and not any(uses)
    ranked_low = bool(uses and any(uses) and not uses[0])
    unanswerable = (missed or ranked_low or declined) and is_refusal(row.sample.ground_truth or "")
    found = {
        "retrieval_missed": missed and not unanswerable,
        "ranked_low": ranked_low and not unanswerable,
        "ignored": any(not each.verdict and each.span in at_hand for each in answered)
        or (declined and not (missed or unanswerable) and bool(retrieved or uses)),
        "made_up": not declined
        and any(not each.verdict for each in verdicts("answer", "grounding")),
        "off_question": not declined and low("relevancy"),
    }
    causes = [cause for cause, applies in found.items() if applies]
    return causes or (["unexplained"] if low(*_CORRECTNESS) else [])


def fails(row: Row, metrics: Mapping[str, Summary]) -> bool:
    """Whether it has a cause, or misses the pass mark of a metric that no cause is read from."""
    return bool(diagnose(row, metrics)) or any(
        worse_by(score.value, summary.traits.pass_mark, summary.higher_is_better) > 0
        for name, score in row.scores.items()
        if (summary := metrics[name]).traits.role is None and score.value is not None
    )


def _declined(row: Row) -> bool:
    scores = row.scores.values()
    reasons = {*(s.reason for s in scores), *(each.reason for s in scores for each in s.evidence)}
    return DECLINES in reasons or is_stock_refusal(row.sample.answer or "")


def causes_table(counts: Counter[str], samples: int) -> Table:
    rows = [
        [CAUSES[cause].label, count, f"{count / samples:.0%}", CAUSES[cause].advice]
        for cause, count in counts.most_common()
    ]
    return Table(["what went wrong", "samples", "share", "what to try"], rows)
