"""What the connectors share: choosing and assembling traces, and handing scores over."""

import contextlib
import logging
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import ClassVar, NamedTuple, TypeVar

from rageval.connectors.delivery import Delivery
from rageval.connectors.errors import patiently, translated
from rageval.connectors.notes import Note, notes_of
from rageval.datasets.limits import within_limits
from rageval.errors import InputError, RunStoppedError
from rageval.online.sampling import Sampler
from rageval.runs.sink import Sink
from rageval.sample import Sample
from rageval.score import Row
from rageval.traces.assembler import Extract, Skipped
from rageval.traces.files import outcomes_of
from rageval.traces.platforms import OPEN
from rageval.traces.span import Span

T = TypeVar("T")

PAGE = 100
_log = logging.getLogger("rageval")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_ROOT_OVERDUE = 3600 * 10**9
"""After this long, a trace's root is taken to lie in another service."""
_AT_ONCE, _FAILURES_IN_A_ROW = 20, 3


class Listed(NamedTuple):
    """A trace, as the platform's list shows it."""

    id: str
    conversation: str | None = None


class Connector(Sink):
    """As a sink it writes each score to its trace, and never waits for the platform.

    `written` and `unwritten` count scores. `skipped` counts the requests that `samples` left out,
    by their reason.
    """

    _name: ClassVar[str]

    def __init__(self, project: str | None = None) -> None:
        self.project = project
        self.skipped = Counter[str]()
        self._delivery = Delivery(self._guarded_write)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.project!r})"

    @property
    def written(self) -> int:
        return self._delivery.written

    @property
    def unwritten(self) -> int:
        return self._delivery.unwritten

    def samples(
        self,
        since: str | datetime | timedelta = "1d",
        *,
        sample_rate: float = 1,
        salt: str = "rageval",
        extract: Extract | None = None,
    ) -> Iterator[Sample]:
        """The finished requests, oldest first.

        Args:
            since: A time, or how long ago, as in "90m" or "7d".
            sample_rate: The share of traces, or of conversations where the platform lists them.
            salt: Another salt draws another sample.
            extract: As in `Scorer`.
        """
        return self._samples(_moment(since), Sampler(sample_rate, salt), extract)

    def add(self, row: Row) -> None:
        if notes := notes_of(row):
            if row.sample.trace_id and row.sample.span_id:
                self._delivery.add(notes)
            else:
                self._delivery.refuse(len(notes), "its sample is from no trace")

    def flush(self, timeout: float | None = None) -> None:
        self._delivery.flush(timeout)

    def close(self) -> None:
        if self.unwritten:
            _log.warning(
                "%d scores were not written: %s. From a run file, `rageval export RUN --write-to "
                "%s` sends them.",
                self.unwritten,
                self._delivery.problem or f"{self._name} is slow",
                ":".join(filter(None, (self._name.lower(), self.project))),
            )

    def _samples(
        self, since: datetime, chosen: Sampler, extract: Extract | None
    ) -> Iterator[Sample]:
        for outcome, start in outcomes_of(self._finished(since, chosen), extract):
            if isinstance(outcome, Skipped):
                self.skipped[outcome.reason] += 1
                continue
            try:
                within_limits(outcome)
            except InputError:  # it would stop every later pass too
                self.skipped["it is past the limits for one sample"] += 1
            else:
                when = datetime.fromtimestamp(start / 1e9, UTC).isoformat(timespec="milliseconds")
                yield replace(outcome, metadata={**outcome.metadata, "time": when})

    def _finished(self, since: datetime, chosen: Sampler) -> Iterator[Span]:
        listed = self._listed(since, datetime.now(UTC))
        wanted = (each.id for each in listed if chosen(each.conversation or each.id))
        for some in batches(wanted, _AT_ONCE):
            for spans in self._readable(list(dict.fromkeys(some)), since):
                if _is_over(spans):
                    yield from spans
                else:
                    self.skipped["it is not finished, and is left for later"] += 1

    def _readable(self, trace_ids: Sequence[str], since: datetime) -> Iterator[list[Span]]:
        """One trace that the platform cannot give must not stop every pass. Several in a row do."""
        rest, failures = list(trace_ids), 0
        with contextlib.suppress(InputError, RunStoppedError):
            for spans in self._spans(trace_ids, since):
                del rest[0]
                yield spans
        for each in rest:
            try:
                yield from self._spans([each], since)
                failures = 0
            except (InputError, RunStoppedError) as error:
                if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                    raise
                self.skipped[str(error)] += 1

    def _ask(self, read: Callable[[], T]) -> T:
        return patiently(self._name, read)

    def _guarded_write(self, notes: Sequence[Note]) -> None:
        with translated(self._name):
            self._write(notes)

    def _listed(self, since: datetime, until: datetime) -> Iterator[Listed]:
        raise NotImplementedError

    def _spans(self, trace_ids: Sequence[str], since: datetime) -> Iterable[list[Span]]:
        """Those of each trace, in order."""
        raise NotImplementedError

    def _settled(self, samples: Sequence[Sample]) -> set[tuple[str, str]]:
        """The spans and metrics among these samples' that the platform already has."""
        raise NotImplementedError

    def _write(self, notes: Sequence[Note]) -> None:
        """One request's. Writing a note again must add nothing."""
        raise NotImplementedError


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some


def _is_over(spans: Sequence[Span]) -> bool:
    if not spans or any(each.end == OPEN for each in spans):
        return False
    is_overdue = time.time_ns() - max(each.end for each in spans) > _ROOT_OVERDUE
    return is_overdue or any(each.is_local_root for each in spans)


def _moment(since: str | datetime | timedelta) -> datetime:
    try:
        if isinstance(since, str):
            ago = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", since.strip().lower())
            given = {_UNITS[ago[2]]: float(ago[1])} if ago else {}
            since = timedelta(**given) if ago else datetime.fromisoformat(since)
        return datetime.now(UTC) - since if isinstance(since, timedelta) else since.astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"since takes 90m, 12h, 7d or a date as 2026-03-01, not '{since}'."
        ) from None
