"""The user's labels for some rows of a run, and a random sample to label."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rageval.calls.cache import cache_key
from rageval.datasets.cells import plain, unprinted
from rageval.datasets.dataset import Dataset, sources_of
from rageval.datasets.names import tidy
from rageval.errors import InputError
from rageval.runs.file import is_run_file
from rageval.runs.result import Result, Run, as_result
from rageval.sample import FIELDS, Sample
from rageval.score import Evidence, Score

VERSION, _VERSION_KEY = 1, "labels_version"
"""Of the file that the report exports. docs/run-files.md describes it."""
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "good", "pass", "是", "对", "正确", "好"), 1.0),
    **dict.fromkeys(("false", "no", "n", "bad", "fail", "否", "错", "错误", "差"), 0.0),
}


def rows_to_label(run: Run, count: int = 100, *, seed: int = 0) -> list[dict[str, Any]]:
    """`count` rows of a `run`, drawn by `seed`, with an empty label and no scores to sway it."""
    result = as_result(run)
    if not (isinstance(count, int) and count >= 1):
        raise InputError(f"The sample's size must be a whole number from 1 up, not {count!r}.")
    total = len(result.rows)
    chosen = set(random.Random(seed).sample(range(total), min(count, total)))
    return [
        {**{name: row[name] for name in ("id", *FIELDS)}, "label": None}
        for at, row in enumerate(result.flat_rows())
        if at in chosen
    ]


@dataclass(frozen=True)
class Label:
    value: float
    is_random: bool = True
    """Its row was not picked by eye, nor drawn when the run had other rows."""
    claims: tuple[tuple[tuple[int, int], bool], ...] = ()
    """Spans of the answer, each with whether it is right."""


def labels_by_row(
    result: Result, labels: Any, column: str, metric: str, encoding: str | None = None
) -> dict[int, Label]:
    """Each label under its row's place in `result.rows`. Rows are found by id, or by their text."""
    if labels is None:
        given = ((at, _cell(row.sample, column)) for at, row in enumerate(result.rows))
        found = {at: Label(_label(cell)) for at, cell in given if cell is not None}
    elif isinstance(labels, Result) or is_run_file(labels):
        return _of_another_judge(result, as_result(labels), metric)
    else:
        found = {}
        for at, label in _matched(result, _labelled(labels, column, encoding, result)):
            if found.setdefault(at, label).value != label.value:
                raise InputError(f"Row {at + 1} of the run has two labels that differ.")
    if not found:
        raise InputError(
            f"No row has a label under '{column}'. Fill it in with 1 and 0, or name your own "
            "column with label_column= (--label-column)."
        )
    return found


def _of_another_judge(result: Result, other: Result, metric: str) -> dict[int, Label]:
    if metric not in other:
        raise InputError(f"The run that gives the labels has no '{metric}'.")
    mark, judged = other.summary[metric].traits.pass_mark, {}
    for row in other.rows:
        if (score := row.scores[metric]).value is not None:
            claims = ((e.span, bool(e.verdict)) for e in claims_of(score) if e.span)
            judged[_content(row.sample)] = Label(float(score >= mark), claims=tuple(claims))
    places = ((at, _content(row.sample)) for at, row in enumerate(result.rows))
    if not (found := {at: judged[key] for at, key in places if key in judged}):
        raise InputError("The two runs have no row with the same question, contexts and answer.")
    return found


def claims_of(score: Score) -> list[Evidence]:
    """The verdicts on the answer's own words."""
    return [e for e in score.evidence if e.about == "answer" and e.span and e.verdict is not None]


def _content(sample: Sample) -> str:
    return cache_key(sample.question, sample.answer, sample.contexts)


def _labelled(
    labels: Any, column: str, encoding: str | None, result: Result
) -> Iterator[tuple[Sample, Label]]:
    if isinstance(labels, Mapping) and column not in labels:
        labels = [{"id": key, column: value} for key, value in labels.items()]
    for sample in Dataset(sources_of(labels, encoding=encoding), literal=True):
        if (version := sample.metadata.get(_VERSION_KEY)) not in (None, VERSION, str(VERSION)):
            raise InputError(
                f"These labels are of version {version}. Upgrade rageval to read them."
            )
        if (cell := _cell(sample, column)) is not None:
            label = Label(_label(cell))
            yield sample, _from_the_page(label, sample.metadata, result) if version else label


def _from_the_page(label: Label, noted: Mapping[str, Any], result: Result) -> Label:
    try:
        claims = tuple(
            ((int(each["span"][0]), int(each["span"][1])), bool(each["label"]))
            for each in unprinted(noted.get("claims", []))
        )
    except (LookupError, TypeError, ValueError):
        raise InputError("Each of a label's claims needs its span and its label.") from None
    is_of_these = str(noted.get("rows")) == str(len(result.rows))
    return Label(label.value, noted.get("picked") == "at random" and is_of_these, claims)


def _matched(
    result: Result, labelled: Iterator[tuple[Sample, Label]]
) -> Iterator[tuple[int, Label]]:
    places: dict[object, list[int]] = {}
    for at, row in enumerate(result.flat_rows()):
        question, answer = _text(row["question"]), _text(row["answer"])
        for key in {str(row["id"]), (question, answer), (question, None), (None, answer)}:
            places.setdefault(key, []).append(at)
    for sample, label in labelled:
        texts = (_text(sample.question), _text(sample.answer))
        key = texts if sample.id is None else str(sample.id)
        if key == (None, None):
            raise InputError("Each label needs the id of its row, or its question and answer.")
        rows = places.get(key, [])
        if any(texts):  # labels made for another version's answers must not be taken for these
            rows = [at for at in rows if at in places.get(texts, ())]
        if len(rows) > 1:  # the page says which of several equal rows it showed
            rows = [at for at in rows if str(at) == str(sample.metadata.get("position"))] or rows
        if len(rows) != 1:
            name = str(sample.question or sample.answer if sample.id is None else sample.id)[:100]
            raise InputError(
                f"The label of '{name}' matches {len(rows)} rows of the run, by id, question and "
                "answer. It must match one."
            )
        yield rows[0], label


def _text(text: str | None) -> str | None:
    return "".join((text or "").split()) or None


def _cell(sample: Sample, column: str) -> Any:
    cell = next((plain(v) for k, v in sample.metadata.items() if tidy(k) == tidy(column)), None)
    return None if isinstance(cell, str) and not cell.strip() else cell


def _label(cell: Any) -> float:
    try:
        value = _WORDS.get(word := str(cell).strip().casefold())
        if 0 <= (value := float(word) if value is None else value) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"The label {str(cell)[:40]!r} is not yes, no, or a number from 0 to 1.")
