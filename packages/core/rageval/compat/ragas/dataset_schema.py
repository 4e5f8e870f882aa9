"""Samples, data sets and results."""

import csv
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel

from rageval import InputError, Result, Sample
from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.cost import TokenUsage
from rageval.errors import require

__all__ = ["EvaluationDataset", "EvaluationResult", "SingleTurnSample"]

NATIVE = {
    "user_input": "question",
    "retrieved_contexts": "contexts",
    "response": "answer",
    "reference": "ground_truth",
}
_FORMULA = re.compile(r"\s*(?:=|[-+@][^\n]{0,200}?(?:[A-Za-z]\(|\|))")
"""What a spreadsheet would run. A list or a negative number is written as it is."""
OLD_NAMES = {old: new for new, old in NATIVE.items()}


class SingleTurnSample(BaseModel):
    user_input: str | None = None
    retrieved_contexts: list[str] | None = None
    reference_contexts: list[str] | None = None
    retrieved_context_ids: list[str | int] | None = None
    reference_context_ids: list[str | int] | None = None
    response: str | None = None
    multi_responses: list[str] | None = None
    reference: str | None = None
    rubrics: dict[str, str] | None = None
    persona_name: str | None = None
    query_style: str | None = None
    query_length: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def get_features(self) -> list[str]:
        return list(self.to_dict())

    def _native(self) -> Sample:
        rest = self.to_dict()
        return Sample(
            **{ours: rest.pop(name, None) for name, ours in NATIVE.items()}, metadata=rest
        )


@dataclass
class Rows:
    """What a data set and a test set have in common."""

    samples: list[Any]

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.samples)

    def __getitem__(self, at: int | slice) -> Any:
        return type(self)(self.samples[at]) if isinstance(at, slice) else self.samples[at]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(features={self.features()}, len={len(self)})"

    def features(self) -> list[str]:
        return list({name: None for row in self.to_list() for name in row})

    def to_list(self) -> list[dict[str, Any]]:
        return [sample.to_dict() for sample in self.samples]

    def to_pandas(self) -> Any:
        return require("pandas", "pandas", "to_pandas()").DataFrame(self.to_list())

    def to_hf_dataset(self) -> Any:
        rows = self.to_list()
        columns = {name: [row.get(name) for row in rows] for name in self.features()}
        return require("datasets", "datasets", "to_hf_dataset()").Dataset.from_dict(columns)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        with open(path, "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self.features())
            writer.writeheader()
            writer.writerows(
                {
                    name: f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v
                    for name, v in row.items()
                }
                for row in self.to_list()
            )

    def to_jsonl(self, path: str | os.PathLike[str]) -> None:
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in self.to_list())
        Path(path).write_text("".join(lines), "utf-8")

    def upload(self, *args: Any, **options: Any) -> Any:
        refuse("upload()", "Save it with to_jsonl")

    @classmethod
    def from_list(cls, data: Iterable[Mapping[str, Any]]) -> Self:
        return cls([cls._sample({k: _plain(v) for k, v in row.items()}) for row in data])

    from_dict = from_hf_dataset = from_list

    @classmethod
    def from_pandas(cls, dataframe: Any) -> Self:
        return cls.from_list(dataframe.to_dict("records"))

    @classmethod
    def from_jsonl(cls, path: str | os.PathLike[str]) -> Self:
        with open(path, encoding="utf-8-sig") as file:
            return cls.from_list(json.loads(line) for line in file if line.strip())

    @staticmethod
    def _sample(row: dict[str, Any]) -> Any:
        if isinstance(row.get("user_input"), list):
            refuse("MultiTurnSample", "rageval.evaluate takes rows with a list of `messages`")
        return SingleTurnSample(**row)


@dataclass(repr=False)
class EvaluationDataset(Rows):
    name: str | None = None

    def __post_init__(self) -> None:
        self.samples = list(self.samples)
        for at, sample in enumerate(self.samples):
            if not isinstance(sample, SingleTurnSample):
                raise InputError(
                    f"Sample {at} is a {type(sample).__name__}, and no SingleTurnSample. "
                    "EvaluationDataset.from_list takes dicts."
                )

    def is_multi_turn(self) -> bool:
        return False

    def get_sample_type(self) -> type[SingleTurnSample]:
        return SingleTurnSample


@dataclass(repr=False)
class EvaluationResult:
    """A list of scores for each metric. `rageval` is the run itself, with its evidence."""

    scores: list[dict[str, Any]]
    dataset: EvaluationDataset
    rageval: Result | None = None

    def __getitem__(self, key: str) -> list[Any]:
        return self._scores_dict[key]

    def __repr__(self) -> str:
        return "{" + ", ".join(f"'{k}': {mean:0.4f}" for k, mean in self._repr_dict.items()) + "}"

    @property
    def _scores_dict(self) -> dict[str, list[Any]]:
        return {name: [row[name] for row in self.scores] for name in self.scores[0]}

    @property
    def _repr_dict(self) -> dict[str, float]:
        """The means. Ragas has no public name for them, so scripts use this one."""
        return {
            name: fmean([each for each in values if not math.isnan(each)] or [math.nan])
            for name, values in self._scores_dict.items()
        }

    def to_pandas(self, batch_size: int | None = None, batched: bool = False) -> Any:
        return self.dataset.to_pandas().assign(**self._scores_dict)

    @property
    def traces(self) -> Any:
        refuse("traces", "The evidence for each score is in result.rageval.rows")

    def total_tokens(self) -> TokenUsage:
        if self.rageval is None:
            return TokenUsage(input_tokens=0, output_tokens=0)
        used = self.rageval.usage
        return TokenUsage(input_tokens=used.prompt_tokens, output_tokens=used.completion_tokens)

    def total_cost(
        self, cost_per_input_token: float, cost_per_output_token: float | None = None
    ) -> float:
        return self.total_tokens().cost(cost_per_input_token, cost_per_output_token)

    def upload(self, *args: Any, **options: Any) -> Any:
        refuse("upload()", "rageval.write_report(result.rageval, 'report.html') draws a report")


def _plain(value: Any) -> Any:
    """pandas has NaN for a gap, and arrays for lists."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value
