"""The samples, as the page's script reads them. A passage that recurs is stored once."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from rageval.decisions.pairing import entries, paired
from rageval.errors import InputError
from rageval.runs.diagnosis import CAUSES
from rageval.runs.highlight import pieces
from rageval.runs.result import Result
from rageval.runs.worst import marking_metric
from rageval.score import Evidence, Row, Score


def page_data(results: Mapping[str, Result]) -> dict[str, Any]:
    texts: dict[str, int] = {}

    def stored(text: str) -> int:
        return texts.setdefault(str(text), len(texts))

    baseline = entries(next(iter(results.values())))
    runs: list[dict[str, Any]] = []
    for name, result in results.items():
        rows = [_row(at, row, result, stored) for at, row in enumerate(result.rows)]
        with contextlib.suppress(InputError):
            for pair in paired(baseline, entries(result), []) if runs else ():
                for entry in pair.after:
                    rows[entry.at]["before"] = pair.before[0].at
        lower = [metric for metric, each in result.summary.items() if not each.higher_is_better]
        runs.append({"name": name, "metrics": list(result), "lowerIsBetter": lower, "rows": rows})
    labels = {key: cause.label for key, cause in CAUSES.items()}
    return {"runs": runs, "texts": list(texts), "causes": labels}


def _row(at: int, row: Row, result: Result, stored: Callable[[str], int]) -> dict[str, Any]:
    sample = row.sample
    marked = row.scores.get(marking_metric(result.summary) or "")
    marking = () if marked is None else marked.evidence
    details = {
        **sample.metadata,
        "time": row.time and row.time.isoformat(timespec="seconds"),
        "trace": sample.trace_id,
        "rewritten question": sample.rewritten_question,
    }
    return {
        "id": str(at + 1 if sample.id is None else sample.id),
        "question": sample.question or "",
        "answer": list(pieces(sample.answer or "", marking)),
        "truth": sample.ground_truth,
        "history": sample.history,
        "contexts": [stored(context) for context in sample.contexts or ()],
        "causes": result.diagnose(row),
        "scores": {name: _score(score, stored) for name, score in row.scores.items()},
        "details": {key: str(value)[:500] for key, value in details.items() if value is not None},
    }


def _score(score: Score, stored: Callable[[str], int]) -> dict[str, Any]:
    def verdict(each: Evidence) -> list[Any]:
        texts = (each.text, each.reason, each.passage, each.judge)
        return [each.verdict, each.context_index, *(stored(text or "") for text in texts)]

    return {
        "value": None if score.value is None else round(score.value, 4),
        "status": score.status,
        "reason": score.reason,
        "evidence": [verdict(each) for each in score.evidence],
    }
