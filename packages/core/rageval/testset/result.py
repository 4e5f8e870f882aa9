"""A test set, and its saved form.

docs/run-files.md describes the format. Any change to it needs a new VERSION and a fixture.
"""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from rageval.calls.usage import Usage
from rageval.datasets.dataset import Dataset, sources_of
from rageval.errors import InputError, require
from rageval.runs.export import write_jsonl
from rageval.runs.file import output_path, writing
from rageval.testset.evolutions import unanswerable
from rageval.testset.writer import Draft

VERSION = 2
_VERSION_KEY = "testset_version"
_COLUMNS = (
    "id",
    "question",
    "ground_truth",
    "contexts",
    "reference_contexts",
    "reference_context_ids",
    "sources",
    "kind",
)


@dataclass
class Testset:
    """`rows` as dicts, `rejected` drafts and the bill's `usage`. `reasons` explain a shortfall."""

    __test__: ClassVar = False  # pytest would collect it by its name

    rows: list[dict[str, Any]] = field(repr=False)
    reasons: list[str] = field(default_factory=list)
    rejected: list[dict[str, str]] = field(default_factory=list, repr=False)
    usage: Usage = field(default_factory=Usage)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def to_pandas(self) -> Any:
        return require("pandas", "pandas", "to_pandas()").DataFrame(self._columns())

    def to_dataset(self) -> Any:
        """A Hugging Face Dataset."""
        return require("datasets", "datasets", "to_dataset()").Dataset.from_dict(self._columns())

    def save(self, path: str | os.PathLike[str]) -> None:
        """To `path` as JSON Lines, which `evaluate`, `rageval score` and `Testset.load` open."""
        with writing(out := saving_path(path)), out.open("w", encoding="utf-8", newline="") as file:
            write_jsonl(partial(stored_rows, self), file)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The test set that was saved at `path`."""
        rows = []
        for sample in Dataset(sources_of(path)):
            if int((rest := dict(sample.metadata)).pop(_VERSION_KEY, VERSION)) > VERSION:
                raise InputError(f"{path} was written by a later rageval. Upgrade to read it.")
            fields = (sample.id, sample.question, sample.ground_truth)
            contexts = [str(each) for each in sample.contexts or ()]
            # Version 1 has its source passages only as `contexts`.
            row = dict(zip(_COLUMNS, (*fields, contexts, list(contexts)), strict=False)) | rest
            rows.append({name: row[name] for name in _COLUMNS if name in row} | row)
        return cls(rows)

    def _columns(self) -> dict[str, list[Any]]:
        names = dict.fromkeys([*_COLUMNS, *(name for row in self.rows for name in row)])
        return {name: [row.get(name) for row in self.rows] for name in names}


def row_of(draft: Draft) -> dict[str, Any]:
    brief = draft.brief
    holding_answer = () if brief.kind == unanswerable else brief.chunks
    values = (
        "q-" + hashlib.sha256(draft.question.encode()).hexdigest()[:10],
        draft.question,
        draft.ground_truth,
        [chunk.text for chunk in holding_answer],
        [chunk.text for chunk in holding_answer],
        [chunk.id for chunk in holding_answer],
        list(dict.fromkeys(chunk.source for chunk in brief.chunks)),
        brief.kind,
    )
    return dict(zip(_COLUMNS, values, strict=True))


def stored_rows(testset: Testset) -> list[dict[str, Any]]:
    """The version is on each row, so the file stays a plain data file, and rows can be deleted."""
    return [{**row, _VERSION_KEY: VERSION} for row in testset]


def saving_path(name: str | os.PathLike[str]) -> Path:
    if Path(name).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise InputError(
            f"A test set is saved as JSON Lines, so name it {Path(name).stem}.jsonl. "
            "to_pandas() leads to other formats."
        )
    return output_path(name)
