"""The numbers behind the report's charts."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from rageval.runs.result import Result
from rageval.stats import Estimate, mean_interval

_BINS = 10
_MOST_PERIODS = 40
_SCORES_A_PERIOD = 10


class Period(NamedTuple):
    """`place` runs from 0 at the first request to 1 at the last."""

    place: float
    start: str
    mean: Estimate


class Timeline(NamedTuple):
    first: str
    last: str
    periods: list[Period]


def histogram(values: Sequence[float]) -> list[int]:
    counts = Counter(min(int(value * _BINS + 1e-9), _BINS - 1) for value in values)
    return [counts[at] for at in range(_BINS)]


def timelines(result: Result) -> dict[str, Timeline]:
    """For live requests, each metric's mean over equal stretches of time."""
    points: dict[str, list[tuple[float, float, str]]] = {}
    for row in result.rows:
        for name, score in row.scores.items():
            if row.time and score.value is not None:
                point = row.time.timestamp(), score.value, row.sample._conversation or ""
                points.setdefault(name, []).append(point)
    return {name: _timeline(each) for name, each in points.items()}


def _timeline(points: list[tuple[float, float, str]]) -> Timeline:
    first, last = min(points)[0], max(points)[0]
    count = min(max(len(points) // _SCORES_A_PERIOD, 2), _MOST_PERIODS)
    width = (last - first) / count or 1
    grouped: dict[int, tuple[list[float], list[str]]] = {}
    for time, value, cluster in points:
        period = grouped.setdefault(min(int((time - first) / width), count - 1), ([], []))
        period[0].append(value)
        period[1].append(cluster)
    periods = [
        Period(
            (at + 0.5) / count, _shown(first + at * width), mean_interval(values, clusters=clusters)
        )
        for at, (values, clusters) in sorted(grouped.items())
    ]
    return Timeline(_shown(first), _shown(last), periods)


def _shown(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"
