"""The numbers behind the report's charts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from rageval.runs.result import Result
from rageval.score import Row
from rageval.stats import Estimate, mean_interval

_BINS = 10
_MOST_PERIODS = 40
_SCORES_A_PERIOD = 10
_UNUSUAL, _VISIBLE = 15, 0.01
"""A gap is this many times the usual pause between scores, and this share of the chart."""
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (1, 10, *(n * _MINUTE for n in (1, 5, 15)), *(n * _HOUR for n in (1, 3, 6)))
_MOST_TICKS = 6


class Point(NamedTuple):
    time: float
    value: float
    conversation: str


class Period(NamedTuple):
    """From `start` to `end`, in seconds. A gap has no `mean`."""

    start: float
    end: float
    mean: Estimate | None = None


class Timeline(NamedTuple):
    first: float
    last: float
    stretches: list[list[Period]]
    """Each is one unbroken line."""
    gaps: list[Period]
    ticks: list[tuple[float, str]]

    def place(self, time: float) -> float:
        return (time - self.first) / (self.last - self.first) if self.last > self.first else 0.5


def histogram(values: Sequence[float]) -> list[int]:
    counts = Counter(min(int(value * _BINS + 1e-9), _BINS - 1) for value in values)
    return [counts[at] for at in range(_BINS)]


def time_of(row: Row) -> float | None:
    """That of a live request, or of a platform's trace or an exported row."""
    try:
        when = row.time or datetime.fromisoformat(row.sample.metadata["time"])
    except (KeyError, TypeError, ValueError):
        return None
    is_placeholder = not 1970 < when.year < 9999  # as exports write for "never"
    return None if is_placeholder else round(when.replace(tzinfo=when.tzinfo or UTC).timestamp(), 3)


def shown_time(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"


def timelines(result: Result) -> dict[str, Timeline]:
    """For rows that have a time, each metric's mean over stretches of it."""
    points: dict[str, list[Point]] = {}
    times = []
    for row in result.rows:
        if (time := time_of(row)) is not None:
            times.append(time)
            for name, score in row.scores.items():
                if score.value is not None:
                    point = Point(time, score.value, row.sample._conversation or "")
                    points.setdefault(name, []).append(point)
    return {name: _timeline(sorted(each), min(times), max(times)) for name, each in points.items()}


def _timeline(points: list[Point], first: float, last: float) -> Timeline:
    times = sorted({each.time for each in points})
    usual = median([b - a for a, b in pairwise(times)] or [0])
    longest = max(_UNUSUAL * usual, _VISIBLE * (last - first))
    # Requests go on at either end of a judge's outage, and have no score.
    gaps = [Period(a, b) for a, b in pairwise([first, *times, last]) if b - a > longest]
    busy = last - first - sum(each.end - each.start for each in gaps)
    width = busy / min(max(len(points) // _SCORES_A_PERIOD, 2), _MOST_PERIODS) or 1
    runs = groupby(points, lambda point: sum(gap.end <= point.time for gap in gaps))
    stretches = [list(_periods(list(some), width)) for _, some in runs]
    return Timeline(first, last, stretches, gaps, _ticks(first, last))


def _periods(points: list[Point], width: float) -> Iterator[Period]:
    start, span = points[0].time, points[-1].time - points[0].time
    count = max(round(span / width), 1)
    for _, inside in groupby(
        points, lambda p: min((p.time - start) * count // (span or 1), count - 1)
    ):
        times, values, clusters = zip(*inside, strict=True)
        yield Period(times[0], times[-1], mean_interval(values, clusters=clusters))


def _ticks(first: float, last: float) -> list[tuple[float, str]]:
    """On round times. The first, and each at midnight, has its day."""
    least = (last - first) / _MOST_TICKS
    step = next((each for each in _STEPS if each >= least), int(least // _DAY + 1) * _DAY)
    ticks: list[tuple[float, str]] = []
    for time in range(-int(-first // step) * step, int(last) + 1, step):
        when = datetime.fromtimestamp(time, UTC)
        day = f"{when:%b} {when.day}" if not ticks or time % _DAY == 0 else ""
        clock = f"{when:%H:%M:%S}"[: 8 if step < _MINUTE else 5] * bool(time % _DAY)
        ticks.append((float(time), f"{day} {clock}".strip()))
    return ticks or [(first, shown_time(first))]
