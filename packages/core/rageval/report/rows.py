"""The samples, as the page's scripts read them. A passage that recurs is stored once."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rageval.calls.cache import cache_key
from rageval.decisions.pairing import entries, paired
from rageval.errors import InputError
from rageval.report.charts import time_of
from rageval.report.topics import Topics
from rageval.runs.diagnosis import CAUSES, fails
from rageval.runs.highlight import pieces
from rageval.runs.result import Result
from rageval.runs.worst import marking_metric
from rageval.score import Evidence, Row, Score

Page = dict[str, Any]
Store = Callable[[str], int]


def page_data(results: Mapping[str, Result], topics: Mapping[str, Topics]) -> Page:
    texts: dict[str, int] = {}

    def stored(text: str) -> int:
        return texts.setdefault(str(text), len(texts))

    runs = [_run(name, result, topics[name], stored) for name, result in results.items()]
    baseline, *others = results.values()
    for run, result in zip(runs[1:], others, strict=True):
        with contextlib.suppress(InputError):
            for pair in paired(entries(baseline), entries(result), []):
                before = {each.at: runs[0]["rows"][each.at] for each in pair.before}
                for row, at in _counterparts([run["rows"][e.at] for e in pair.after], before):
                    row["before"] = at
    labels = {key: cause.label for key, cause in CAUSES.items()}
    return {"runs": runs, "texts": list(texts), "causes": labels}


def _counterparts(after: Sequence[Page], before: Mapping[int, Page]) -> Iterator[tuple[Page, int]]:
    """For a question that recurs: first the rows that are unchanged, then the rest in turn."""
    left, same = dict(before), {row["key"]: at for at, row in before.items()}
    changed = []
    for row in after:
        if left.pop(same.get(row["key"], -1), None):
            yield row, same[row["key"]]
        else:
            changed.append(row)
    yield from zip(changed, left, strict=False)


def _run(name: str, result: Result, topics: Topics, stored: Store) -> Page:
    marking, seen = marking_metric(result.summary), Counter[str]()
    rows = [_row(at, row, result, marking, stored) for at, row in enumerate(result.rows)]
    for row in rows:  # labels are kept under it, and the random queue is in its order
        seen[row["key"]] += 1
        row["key"] = cache_key(row["key"], seen[row["key"]])[:16]
    for number, topic in enumerate(topics.ranked):
        for at in topic.places:
            rows[at]["topic"] = number
    return {
        "name": name,
        "metrics": list(result),
        "lowerIsBetter": [n for n, each in result.summary.items() if not each.higher_is_better],
        "marking": marking,
        "isGrounded": marking and result.summary[marking].traits.role == "grounding",
        "topics": [each.name for each in topics.ranked],
        "rows": rows,
    }


def _row(at: int, row: Row, result: Result, marking: str | None, stored: Store) -> Page:
    sample, marked = row.sample, row.scores.get(marking or "")
    extras = {
        "context_ids": sample.context_ids if any(sample.context_ids) else None,
        "contexts_joined": sample.contexts_joined,
        "rewritten_question": sample.rewritten_question,
    }
    return {
        "id": str(at + 1 if sample.id is None else sample.id),
        "hasId": sample.id is not None,
        "key": cache_key(sample.question, sample.answer, sample.contexts),
        "question": sample.question or "",
        "answer": list(pieces(sample.answer or "", () if marked is None else marked.evidence)),
        "truth": sample.ground_truth,
        "history": sample.history,
        "contexts": [stored(context) for context in sample.contexts or ()],
        "causes": result.diagnose(row),
        "fails": fails(row, result.summary),
        "scores": {name: _score(score, stored) for name, score in row.scores.items()},
        "metadata": {k: _exact(v) for k, v in sample.metadata.items() if v is not None},
        "time": None if (time := time_of(row)) is None else round(time * 1000),
        "trace": sample.trace_id,
        "extras": {key: value for key, value in extras.items() if value}
        | ({"contexts": None} if sample.contexts is None else {}),
    }


def _exact(value: Any) -> Any:
    """JavaScript would round a large integer."""
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def _score(score: Score, stored: Store) -> Page:
    def verdict(each: Evidence) -> list[Any]:
        texts = (each.text, each.reason, each.passage, each.judge)
        span = each.span if each.about == "answer" else None
        return [each.verdict, each.context_index, span, *(stored(text or "") for text in texts)]

    return {
        "value": None if score.value is None else round(score.value, 4),
        "status": score.status,
        "reason": score.reason,
        "evidence": [verdict(each) for each in score.evidence],
    }
