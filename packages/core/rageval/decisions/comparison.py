"""Did a change help? Paired differences between runs, with verdicts that allow for chance."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from statistics import fmean
from typing import Literal, NamedTuple

from rageval.decisions.pairing import Pair, entries, paired, setting_differences
from rageval.errors import InputError
from rageval.runs.highlight import one_line
from rageval.runs.result import Result, Run, named_runs
from rageval.runs.summary import FEW
from rageval.runs.tables import Block, Table, as_html, as_markdown, as_text, number
from rageval.stats import Clusters, difference_interval

OVERALL = "overall"
_MOVED = 5


@dataclass(frozen=True)
class Difference:
    """One metric of one run against the baseline, over the `pairs` scored in both."""

    run: str
    metric: str
    before: float | None
    after: float | None
    difference: float | None
    low: float | None
    high: float | None
    pairs: int
    verdict: Literal["better", "worse", "unclear"]


class Move(NamedTuple):
    """A question whose score changed."""

    run: str
    metric: str
    question: str
    before: float
    after: float


@dataclass(repr=False)
class Comparison:
    """`comparison["faithfulness"]` is the last run's `Difference`; `[run, metric]` is any run's."""

    baseline: str
    differences: list[Difference] = field(default_factory=list)
    moved: list[Move] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, key: str | tuple[str, str]) -> Difference:
        for each in reversed(self.differences):
            if key in (each.metric, (each.run, each.metric)):
                return each
        raise KeyError(key)

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())

    def to_markdown(self) -> str:
        return as_markdown(self.blocks())

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        header = ["metric", "before", "after", "difference", "interval", "pairs", "verdict"]
        for run in dict.fromkeys(each.run for each in self.differences):
            rows = [_cells(each) for each in self.differences if each.run == run]
            blocks += [f"{one_line(run)} against {one_line(self.baseline)}", Table(header, rows)]
            moves = [
                [one_line(m.question, 70), m.metric, number(m.before), number(m.after)]
                for m in self.moved
                if m.run == run
            ]
            blocks += [Table(["moved most", "metric", "before", "after"], moves)] if moves else []
        count = len(self.differences)
        level = f"All {count} intervals hold together" if count > 1 else "The interval holds"
        return [*blocks, "\n".join([f"{level} with 95% confidence.", *self.notes])]


def compare(
    *runs: Run | Sequence[Run] | Mapping[str, Run], metrics: Iterable[str] | None = None
) -> Comparison:
    """Compare each later run with the first, on `metrics` or all that they share.

    `runs` are results or paths, or one dict of them by name.
    """
    results = named_runs(runs)
    if len(results) < 2:
        raise InputError("A comparison needs two runs or more. The first is the baseline.")
    (baseline, first), *others = results.items()
    wanted = None if metrics is None else [metrics] if isinstance(metrics, str) else list(metrics)
    chosen = {name: _shared_metrics(first, result, wanted) for name, result in others}
    # Bonferroni's correction, so that a verdict and its interval always agree.
    confidence = 1 - 0.05 / sum(len(each) + (len(each) > 1) for each in chosen.values())
    comparison, before = Comparison(baseline), entries(first)
    for name, result in others:
        notes = list(setting_differences(first.settings, result.settings))
        pairs = paired(before, entries(result), notes)
        signs = {m: 1 if result.summary[m].higher_is_better else -1 for m in chosen[name]}
        found = _differences(name, pairs, signs, confidence)
        notes += _cautions(pairs, found) + [n for r in (first, result) for n in r.unfinished()]
        comparison.differences += found
        comparison.moved += _moves(name, pairs, chosen[name])
        comparison.notes += [one_line(f"{name}: {n}" if others[1:] else n, 400) for n in notes]
    return comparison


def _shared_metrics(first: Result, second: Result, wanted: list[str] | None) -> list[str]:
    shared = [name for name in first if name in second]
    if lacking := [name for name in wanted or () if name not in shared]:
        raise InputError(f"{lacking[0]} is not in both runs. They share: {', '.join(shared)}.")
    if not shared:
        raise InputError(
            f"The runs share no metric: one has {', '.join(first)}, the other {', '.join(second)}."
        )
    return wanted or shared


def _differences(
    run: str, pairs: list[Pair], signs: Mapping[str, int], confidence: float
) -> list[Difference]:
    columns = {metric: [pair.values(metric) for pair in pairs] for metric in signs}
    clusters = [pair.before[0].conversation or pair.after[0].conversation for pair in pairs]
    found = [
        _difference(
            run,
            metric,
            list(filter(None, column)),
            signs[metric],
            confidence,
            list(compress(clusters, column)),
        )
        for metric, column in columns.items()
    ]
    if len(signs) > 1:
        scored = list(compress(clusters, map(any, zip(*columns.values(), strict=True))))
        found.append(_difference(run, OVERALL, _overall(columns, signs), 1, confidence, scored))
    return found


def _overall(
    columns: Mapping[str, list[tuple[float, float] | None]], signs: Mapping[str, int]
) -> list[tuple[float, float]]:
    """Values for each pair whose mean is the mean of the metrics' means, despite missing scores."""
    counts = {name: count for name, c in columns.items() if (count := sum(map(bool, c)))}
    rows = [row for row in zip(*(columns[name] for name in counts), strict=True) if any(row)]
    means = {
        name: [fmean(side) for side in zip(*filter(None, columns[name]), strict=True)]
        for name in counts
    }

    def blended(row: Sequence[tuple[float, float] | None], side: int) -> float:
        parts = []
        for name, values in zip(counts, row, strict=True):
            mean = means[name][side]
            value = mean + (values[side] - mean) * len(rows) / counts[name] if values else mean
            parts.append(value if signs[name] > 0 else 1 - value)
        return fmean(parts)

    return [(blended(row, 0), blended(row, 1)) for row in rows]


def _difference(
    run: str,
    metric: str,
    values: list[tuple[float, float]],
    sign: int,
    confidence: float,
    clusters: Clusters,
) -> Difference:
    if not values:
        return Difference(run, metric, None, None, None, None, None, 0, "unclear")
    mean, low, high, count = difference_interval([b - a for a, b in values], confidence, clusters)
    before, after = (fmean(side) for side in zip(*values, strict=True))
    verdict: Literal["better", "worse", "unclear"] = "unclear"
    if not low <= 0 <= high:
        verdict = "better" if mean * sign > 0 else "worse"
    return Difference(run, metric, before, after, mean, low, high, count, verdict)


def _cautions(pairs: list[Pair], found: list[Difference]) -> list[str]:
    notes = [
        f"{each.metric} is scored in only one run for {count} questions, which are left out."
        for each in found
        if (count := sum(pair.lopsided(each.metric) for pair in pairs))
    ]
    if (fewest := min(each.pairs for each in found)) < FEW:
        notes.append(f"Only {fewest} pairs: too few to see any but a large change. Aim for {FEW}.")
    return notes


def _moves(run: str, pairs: list[Pair], metrics: list[str]) -> list[Move]:
    def size(move: Move) -> float:
        return abs(move.after - move.before)

    def by_metric(pair: Pair) -> list[Move]:
        label = pair.after[0].question or str(pair.after[0].id)
        return [Move(run, m, label, *values) for m in metrics if (values := pair.values(m))]

    most = heapq.nlargest(_MOVED, map(by_metric, pairs), key=lambda some: sum(map(size, some)))
    return [max(some, key=size) for some in most if any(map(size, some))]


def _cells(each: Difference) -> list[object]:
    interval = f"[{number(each.low, '+')}, {number(each.high, '+')}]" if each.pairs else "-"
    means = (number(each.before), number(each.after), number(each.difference, "+"))
    return [each.metric, *means, interval, each.pairs, each.verdict]
