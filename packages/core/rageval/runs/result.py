"""What an evaluation returns."""

import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from rageval.errors import require
from rageval.judges.calls.usage import Usage
from rageval.runs.file import StoredRun
from rageval.sample import FIELDS
from rageval.score import Row, Score


@dataclass
class Summary:
    """One metric over a run. `reasons` counts why rows have no value."""

    values: "array[float]" = field(default_factory=lambda: array("d"), repr=False)
    unscored: int = 0
    failed: int = 0
    reasons: Counter[str] = field(default_factory=Counter)

    @property
    def scored(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float | None:
        return fmean(self.values) if self.values else None

    def add(self, score: Score) -> None:
        if score.value is not None:
            self.values.append(score.value)
            return
        self.unscored += score.status == "unscored"
        self.failed += score.status == "failed"
        reason = f"{score.status}: {(score.reason or '').partition(' It said: ')[0][:200]}"
        self.reasons[reason if reason in self.reasons or len(self.reasons) < 100 else "other"] += 1


class Result(dict[str, float | None]):
    """A dict of each metric's mean, which is None if no row was scored.

    `rows` are in input order, `summary[name]` has the counts behind a mean, `usage` is the bill,
    and `settings` names the judges, models and prompts.
    """

    def __init__(
        self, rows: Sequence[Row], settings: Mapping[str, Any], usage: Usage | None = None
    ) -> None:
        self.rows, self.settings, self.usage = rows, settings, usage or Usage()
        self.summary = {name: Summary() for name in settings["metrics"]}
        for row in rows:
            for name, score in row.scores.items():
                self.summary[name].add(score)
        super().__init__({name: each.mean for name, each in self.summary.items()})

    def flat_rows(self) -> Iterator[dict[str, Any]]:
        """One plain dict for each sample. A sample with no id gets its position, from 0."""
        rows: Iterable[tuple[int, Row]] = (
            self.rows.numbered() if isinstance(self.rows, StoredRun) else enumerate(self.rows)
        )
        for position, row in rows:
            sample = row.sample.to_dict()
            flat: dict[str, Any] = {
                "id": sample.pop("id", position),
                **{name: sample.pop(name) for name in FIELDS},
            }
            for name, score in row.scores.items():
                flat |= {
                    name: score.value,
                    f"{name}_soft": score.soft,
                    f"{name}_status": score.status,
                }
                if score.spread is not None:
                    flat[f"{name}_spread"] = score.spread
            others = sample.pop("metadata", {}) | sample
            if row.time:
                others["time"] = row.time.isoformat(timespec="milliseconds")
            yield flat | {key: value for key, value in others.items() if key not in flat}

    def to_pandas(self) -> Any:
        pandas = require("pandas", "pandas", "to_pandas()")
        frame = pandas.DataFrame(list(self.flat_rows()))
        numeric = (column for name in self for column in (name, f"{name}_soft"))
        return frame.astype({column: float for column in numeric if column in frame})

    def __repr__(self) -> str:
        width = max(map(len, ["metric", *self]))
        lines = [f"{'metric':<{width}}   mean  scored  unscored  failed"]
        for name, each in self.summary.items():
            mean = "-" if each.mean is None else f"{each.mean:.3f}"
            lines.append(
                f"{name:<{width}}{mean:>7}{each.scored:>8}{each.unscored:>10}{each.failed:>8}"
            )
        return "\n".join(lines)


def load_run(path: str | os.PathLike[str]) -> Result:
    """The result that a run file holds."""
    stored = StoredRun(path)
    return Result(stored, {**stored.header, "samples": stored.expected}, stored.usage)
