"""The questions for an app, and the conversations that they form."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from rageval.datasets.dataset import Dataset, sources_of
from rageval.errors import InputError
from rageval.sample import Sample


def read_questions(
    given: Any, column_map: Mapping[str, str] | None, encoding: str | None
) -> list[Sample]:
    if isinstance(given, Iterable) and not hasattr(given, "keys") and not isinstance(given, str):
        given = [row for number, each in enumerate(given, 1) for row in _rows(each, number)]
    data = Dataset(sources_of(given, None, encoding), column_map)
    data.announce()
    asked = list(map(_with_its_passages, data))
    if not asked or not all(each.has("question") for each in asked):
        raise InputError(
            "Pass questions as a list of texts, or as rows that each have a question. A list "
            "inside that list is the turns of one conversation."
        )
    return asked


def _with_its_passages(sample: Sample) -> Sample:
    """In a test set of version 1, or one of Ragas 0.1, the source passages are the `contexts`."""
    is_test_set = not sample.metadata.keys().isdisjoint(("testset_version", "evolution_type"))
    if not is_test_set or sample.contexts is None or sample.has("reference_contexts"):
        return sample
    passages = [str(each) for each in sample.contexts]
    return replace(sample, metadata={**sample.metadata, "reference_contexts": passages})


def _rows(item: Any, number: int) -> Iterator[Any]:
    if isinstance(item, list | tuple):
        for turn in item:
            row = {"question": turn} if isinstance(turn, str) else turn
            row = row.to_dict() if isinstance(row, Sample) else row
            named = {"conversation_id": f"conversation {number}"}
            yield {**named, **row} if isinstance(row, Mapping) else row
    else:
        yield {"question": item} if isinstance(item, str) else item


def conversations(asked: list[Sample]) -> list[list[int]]:
    """The places of each one's turns. A question with no `conversation_id` stands alone."""
    found: dict[str | int, list[int]] = {}
    for at, sample in enumerate(asked):
        found.setdefault(sample._conversation or at, []).append(at)
    return list(found.values())
