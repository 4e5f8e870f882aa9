"""What an evaluation returns."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rageval.calls.usage import Usage
from rageval.errors import InputError, require
from rageval.runs.diagnosis import causes_table, diagnose
from rageval.runs.file import StoredRun
from rageval.runs.summary import COLUMNS, FEW, Summary
from rageval.runs.tables import Block, Table, as_html, in_notebook
from rageval.runs.worst import worst_answers
from rageval.sample import FIELDS
from rageval.score import Row
from rageval.traits import traits_in

_NO_VALUE = "(none)"


class Result(dict[str, float | None]):
    """A dict of each metric's mean, which is None if no row was scored.

    `rows` are in input order, `summary[name]` has the counts behind a mean, `usage` is the bill,
    and `settings` names the judges, models and prompts.
    """

    def __init__(
        self, rows: Sequence[Row], settings: Mapping[str, Any], usage: Usage | None = None
    ) -> None:
        self.rows, self.settings, self.usage = rows, settings, usage or Usage()
        self.summary = {
            name: Summary(own.get("higher_is_better", True), traits=traits_in(settings, name))
            for name, own in settings["metrics"].items()
        }
        for row in rows:
            for name, score in row.scores.items():
                self.summary[name].add(score, row.sample._conversation)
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

    def by(self, column: str) -> dict[str, "Result"]:
        """A result for each value of a metadata `column`."""
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            groups.setdefault(str(row.sample.metadata.get(column, _NO_VALUE)), []).append(row)
        if groups.keys() == {_NO_VALUE}:
            raise no_such_column(
                column, (name for row in self.rows for name in row.sample.metadata)
            )
        settings = {**self.settings, "samples": None}
        return {value: Result(groups[value], settings) for value in sorted(groups)}

    def diagnose(self, row: Row) -> list[str]:
        """What went wrong with a `row` of this result; nothing, if it is sound."""
        return diagnose(row, self.summary)

    def causes(self) -> Counter[str]:
        """How many rows have each diagnosis. A row can have several."""
        return Counter(cause for row in self.rows for cause in self.diagnose(row))

    def table(self, by: str | None = None) -> Table:
        """The means, or those for each value of the column `by`."""
        if by is None:
            return Table(["metric", *COLUMNS], [[n, *s.cells()] for n, s in self.summary.items()])
        groups = self.by(by).items()
        rows = [[name, key, *group.summary[name].cells()] for name in self for key, group in groups]
        return Table(["metric", by, *COLUMNS], rows)

    def cautions(self) -> list[str]:
        """Reasons not to lean on the means."""
        counts = [each.scored for each in self.summary.values() if 0 < each.scored < FEW]
        few = f"Only {min(counts, default=0)} scores: too few to conclude. Aim for {FEW} or more."
        return [*self.unfinished(), *([few] if counts else [])]

    def unfinished(self) -> list[str]:
        expected, count = self.settings.get("samples") or 0, len(self.rows)
        return [f"The run stopped at {count} of {expected} samples."] if count < expected else []

    def __repr__(self) -> str:
        return "\n".join([str(self.table()), *self._matching(), *self.cautions()])

    def _matching(self) -> list[str]:
        ranks = (name for name, each in self.summary.items() if each.traits.role == "ranks")
        ways = {self.settings["metrics"][name].get("match", "id"): None for name in ranks}
        return [f"Contexts were matched by {' and by '.join(ways)}."] if ways else []

    def _repr_html_(self) -> str:
        blocks: list[Block] = [self.table(), *self._matching(), *self.cautions()]
        if causes := self.causes():
            blocks.append(causes_table(causes, len(self.rows)))
        worst = worst_answers(self.rows, self.summary)
        return as_html(blocks) + in_notebook("".join(each.__html__() for each in worst))


Run = Result | str | os.PathLike[str]
"""A result, or the path of a run file."""


def no_such_column(column: str, columns: Iterable[str]) -> InputError:
    names = ", ".join(sorted(set(columns))[:40]) or "none"
    return InputError(f"No sample has a '{column}' to group by. The extra columns are: {names}.")


def as_result(run: Run) -> Result:
    if not isinstance(run, Result | str | os.PathLike):
        raise InputError(f"A run is a result or the path of a run file, not {type(run).__name__}.")
    return run if isinstance(run, Result) else load_run(run)


def named_runs(runs: Sequence[Any]) -> dict[str, Result]:
    """Runs under their file names, or the user's, if they come as one dict."""
    if len(runs) == 1 and isinstance(runs[0], Mapping) and not isinstance(runs[0], Result):
        return {str(name): as_result(run) for name, run in runs[0].items()}
    runs = runs[0] if len(runs) == 1 and isinstance(runs[0], list | tuple) else runs
    results = [as_result(run) for run in runs]
    paths = [Path(f"run {n}" if isinstance(r, Result) else r) for n, r in enumerate(runs, 1)]
    namings = (
        [p.stem for p in paths],
        list(map(str, paths)),
        [f"{p.stem} ({n})" for n, p in enumerate(paths, 1)],
    )
    return dict(
        zip(next(each for each in namings if len(set(each)) == len(each)), results, strict=True)
    )


def load_run(path: str | os.PathLike[str]) -> Result:
    """The result that the run file at `path` holds."""
    stored = StoredRun(path)
    return Result(stored, {**stored.header, "samples": stored.expected}, stored.usage)
