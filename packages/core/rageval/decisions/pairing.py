"""Finds the rows of two runs that are about the same question."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from rageval.errors import InputError
from rageval.runs.result import Result
from rageval.runs.settings import changes
from rageval.sample import Sample


class Entry(NamedTuple):
    """What a comparison keeps of a row."""

    at: int
    id: str | None
    question: str | None
    values: dict[str, float]
    conversation: str | None = None


@dataclass(frozen=True)
class Pair:
    """A question's rows in each run. One that was asked twice counts once, by its mean."""

    before: list[Entry]
    after: list[Entry]

    def values(self, metric: str) -> tuple[float, float] | None:
        first, second = self._sides(metric)
        return (fmean(first), fmean(second)) if first and second else None

    def lopsided(self, metric: str) -> bool:
        """Whether only one run has a score."""
        first, second = self._sides(metric)
        return bool(first) != bool(second)

    def _sides(self, metric: str) -> list[list[float]]:
        sides = (self.before, self.after)
        return [[e.values[metric] for e in side if metric in e.values] for side in sides]


def entries(result: Result) -> list[Entry]:
    return [
        Entry(
            at,
            None if row.sample.id is None else str(row.sample.id),
            _asked(row.sample),
            {name: s.value for name, s in row.scores.items() if s.value is not None},
            row.sample._conversation,
        )
        for at, row in enumerate(result.rows)
    ]


def _asked(sample: Sample) -> str | None:
    """A follow-up such as "And for children?" is another question in each conversation."""
    earlier = [f"(after: {each.content})" for each in sample.history if each.role == "user"]
    return " ".join(" ".join([sample.question or "", *earlier[::-1][:3]]).split()) or None


def paired(before: list[Entry], after: list[Entry], notes: list[str]) -> list[Pair]:
    """By id, unless the questions match better, as when ids are row numbers and rows moved."""
    by_id, by_question = (_pairs(before, after, key) for key in ("id", "question"))
    ids_hold = _size(by_id) >= _size(by_question) and not _misplaced(by_id, by_question)
    pairs = by_id if ids_hold else by_question
    if not pairs:
        raise InputError("The runs share no id and no question, so no rows can be paired.")
    if reworded := sum(pair.before[0].question != pair.after[0].question for pair in pairs):
        notes.append(f"The questions differ under {reworded} of the {len(pairs)} shared ids.")
    if _size(pairs) < len(before) + len(after):
        first = len(before) - sum(len(pair.before) for pair in pairs)
        second = len(after) - sum(len(pair.after) for pair in pairs)
        notes.append(
            f"The questions differ: {first} rows are only in the baseline and {second} only in "
            "this run. They are left out."
        )
    return pairs


def setting_differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """What, besides the system itself, can move the scores of two runs apart."""
    if alone := sorted(before["metrics"].keys() ^ after["metrics"].keys()):
        yield f"Only one run has {', '.join(alone)}."
    found: dict[str, list[str]] = {}
    said = set()
    for name, (key, *inner), one, other in changes(before, after):
        follows_judge = key.startswith(("prompts", "embeddings")) and not (inner or (one and other))
        if not (follows_judge or (name, key) in said):
            said.add((name, key))
            values = " against ".join(json.dumps(each, ensure_ascii=False) for each in (one, other))
            what = " ".join([*(each for each in inner if each != "name"), values])
            verb = "differ" if key.endswith("s") else "differs"
            found.setdefault(f"The {key} {verb} ({what})", []).append(name)
    for change, names in found.items():
        yield f"{change} for {', '.join(names)}, which alone can move the scores."


def _pairs(before: list[Entry], after: list[Entry], key: str) -> list[Pair]:
    found: dict[str | None, Pair] = {}
    for entry in before:
        found.setdefault(getattr(entry, key), Pair([], [])).before.append(entry)
    for entry in after:
        if pair := found.get(getattr(entry, key)):
            pair.after.append(entry)
    return [pair for value, pair in found.items() if value is not None and pair.after]


def _misplaced(by_id: list[Pair], by_question: list[Pair]) -> bool:
    """Whether some id pairs a question with another, though the other run has it too."""
    shared = {pair.before[0].question for pair in by_question}
    asked = ({each.question for each in (*pair.before, *pair.after)} for pair in by_id)
    return any(len(questions) > 1 and not shared.isdisjoint(questions) for questions in asked)


def _size(pairs: list[Pair]) -> int:
    return sum(len(pair.before) + len(pair.after) for pair in pairs)
