"""`adapt_judge`."""

import logging
import os
import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rageval.batch.evaluate import evaluate
from rageval.calls.cache import cache_key
from rageval.decisions.labels import Label, claims_of, labels_by_row
from rageval.errors import InputError
from rageval.judges import LocalJudge
from rageval.judges.local.adaptation import Adaptation, features
from rageval.runs.file import output_path, protect, writing
from rageval.runs.result import Result, Run, as_result
from rageval.runs.tables import Table, as_text
from rageval.score import Row

if TYPE_CHECKING:
    from rageval.tuning.fitting import Example

_log = logging.getLogger("rageval")
_METRIC = "faithfulness"
_FEWEST_OF_EACH, _MOST_FITTED, _MOST_JUDGED = 5, 2000, 200
_LEAST_GAIN = 0.01


@dataclass(frozen=True, repr=False)
class Fit:
    """Cross-validated balanced accuracy `before` and `after`, on so many `labels`.

    `path` is the file that was written, or None if it was not clearly better.
    """

    before: float
    after: float
    labels: int
    path: Path | None

    def __repr__(self) -> str:
        rows = [["as it ships", f"{self.before:.3f}"], ["adapted", f"{self.after:.3f}"]]
        outcome = (
            f"Wrote {self.path}. Use it with --adapted, or LocalJudge(adapted=...)."
            if self.path
            else "Nothing was written: any gain is small, or may be chance. More labels may help."
        )
        notes = f"Cross-validated on {self.labels} labels.\n{outcome}"
        return as_text([Table(["the local judge", "balanced accuracy"], rows), notes])


def adapt_judge(
    run: Run,
    labels: Any = None,
    *,
    out: str | os.PathLike[str],
    label_column: str = "label",
    encoding: str | None = None,
) -> Fit:
    """Fit the local judge's faithfulness to your labels, and write that to `out` if it is better.

    `run`, `labels`, `label_column` and `encoding` are as in `calibrate`. With no labels, a run of
    an LLM judge is its own. Rows that the local judge has not scored in it are scored first.
    """
    from rageval.tuning.fitting import cross_validated, fitted

    protect([run, labels], out)
    result, path = as_result(run), output_path(out)
    if _METRIC not in result:
        raise InputError(f"The run has no {_METRIC}, which is what an adaptation corrects.")
    judge, heads = (
        result.settings["metrics"][_METRIC].get("judge", {}),
        LocalJudge().settings()["heads"],
    )
    has_column = any(label_column in row.sample.metadata for row in result.rows)
    if labels is None and judge.get("name") != LocalJudge.name:
        labels = None if has_column else result
        if has_column:
            _log.warning(
                "The labels are the run's column '%s'. For its judge's verdicts in their place, "
                "give the run as the labels too (--labels).",
                label_column,
            )
    given = labels_by_row(result, labels, label_column, _METRIC, encoding)
    _require_both([each.value >= 0.5 for each in given.values()])
    is_ours = judge.get("heads") == heads and "adapted" not in judge
    examples = _examples(result, given, is_ours)
    _require_both([each.is_right for each in examples])
    before, after, error, gains_error = cross_validated(examples)
    # Labels that mean nothing often show a gain of a few points, and such a fit does harm.
    if after - before < max(_LEAST_GAIN, gains_error) or after <= 0.5 + 2 * error:
        return Fit(before, after, len(examples), None)
    figures = {"labels": len(examples), "before": round(before, 4), "after": round(after, 4)}
    with writing(path):
        path.write_text(Adaptation(tuple(fitted(examples).round(5).tolist()), heads).dumps(figures))
    return Fit(before, after, len(examples), path)


def _require_both(labels: list[bool]) -> None:
    right, wrong = labels.count(True), labels.count(False)
    if min(right, wrong) < _FEWEST_OF_EACH:
        raise InputError(
            f"{right} answers with claims are labelled right, and {wrong} wrong. Fitting needs "
            f"{_FEWEST_OF_EACH} of each at the very least, and better 200 in all."
        )


def _examples(result: Result, given: Mapping[int, Label], is_ours: bool) -> "list[Example]":
    most = _MOST_FITTED if is_ours else _MOST_JUDGED
    if len(given) > most:
        _log.warning("Using %d of the %d labels, drawn at random.", most, len(given))
    places = sorted(random.Random(0).sample(sorted(given), min(most, len(given))))
    rows = [result.rows[at] for at in places]
    if not is_ours:
        rows = list(evaluate([row.sample for row in rows], [_METRIC]).rows)
    found = (_example(row, given[at]) for at, row in zip(places, rows, strict=True))
    return [each for each in found if each]


def _example(row: Row, label: Label) -> "Example | None":
    from rageval.tuning.fitting import Example

    sample, claims = row.sample, claims_of(row.scores[_METRIC])
    if not any(each.passage for each in claims):
        return None

    def within(start: int, end: int) -> list[int]:
        spans = (each.span or (0, 0) for each in claims)
        return [at for at, (left, right) in enumerate(spans) if left < end and start < right]

    # Of an answer that is right, labels on its claims say nothing more.
    parts = [(within(*span), is_right) for span, is_right in label.claims if label.value < 0.5]
    wrong = {at for some, is_right in parts if not is_right for at in some}
    parts = [
        (sorted(set(some) - wrong) if is_right else some, is_right) for some, is_right in parts
    ]
    return Example(
        features(claims, sample.contexts or (), sample.question),
        label.value >= 0.5,
        sample._conversation or cache_key(sample.contexts),
        [each for each in parts if each[0]],
    )
