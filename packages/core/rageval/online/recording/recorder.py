"""Builds a request's spans, with OpenInference attributes, from the starts and ends of its steps.

The spans that go to the scorer are plain records. They also become spans of the SDK once there is
a provider that someone can read, since that costs more than all the rest.
"""

import contextlib
import random
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from opentelemetry import trace

from rageval._util.judge_flag import judging
from rageval.online.backlog import Backlog
from rageval.online.pending import PendingTrace
from rageval.online.recording.export import span_attributes
from rageval.online.recording.guard import report
from rageval.online.recording.snapshot import Describe, Snapshots, TooLargeError
from rageval.online.redaction import Redact, redacted
from rageval.traces.conventions.openinference import CONVERSATION, KIND
from rageval.traces.span import Span

Kind = Literal["CHAIN", "AGENT", "LLM", "RETRIEVER", "TOOL"]

_MOST_OPEN = 100_000
"""Steps. Past this the oldest are forgotten, so steps that never end cannot fill the memory."""
_MOST_OPEN_UNSCORED = 2000
_NOTED_BYTES = 32_000
"""Less than this is counted when its step ends."""


@dataclass(eq=False)
class Recording:
    """One request. `held` is None if its spans are only for the provider."""

    trace_id: str
    held: PendingTrace | None
    snapshots: Snapshots
    open: dict[Hashable, "Run"] = field(default_factory=dict)
    last: tuple[Any, Any] = (None, None)
    """The value that was noted last, and its copy."""
    notes: Any = None
    """For the adapter's own use."""


@dataclass(eq=False, slots=True)
class Run:
    """A step that is under way."""

    request: Recording
    key: Hashable
    name: str
    span_id: str
    parent_id: str | None
    start: int
    attributes: dict[str, Any]
    live: Any = None

    @property
    def kind(self) -> Kind:
        kind: Kind = self.attributes[KIND]
        return kind


class Recorder:
    def __init__(
        self, backlog: Backlog, begin: Callable[..., PendingTrace | None], redact: Redact | None
    ) -> None:
        self._backlog, self._begin, self._redact = backlog, begin, redact
        self._tracer: Any = None
        self._random = random.Random()  # an app that seeds the shared one would repeat our ids
        self._unscored: dict[Recording, None] = {}
        self.runs: dict[Hashable, Run | None] = {}
        """The steps under way, by the framework's key. None for one that is not recorded."""

    def send_to(self, tracer_provider: Any) -> None:
        self._tracer = tracer_provider.get_tracer("rageval")

    def new_trace_id(self) -> str:
        return f"{self._random.getrandbits(128):032x}"

    def ignore(self, key: Hashable) -> None:
        """Leave out a step and all below it."""
        self.runs[key] = None

    def start(
        self,
        key: Hashable,
        parent: Hashable,
        name: str,
        kind: Kind,
        describe: Describe,
        conversation: str | None = None,
    ) -> Run | None:
        """Begin a step. One whose parent is unknown begins a request, in its `conversation`."""
        run = None
        if judging.get():
            pass
        elif parent not in self.runs:
            run = self._root(key, name, kind, describe, conversation)
        elif above := self.runs.get(parent):
            ids = f"{self._random.getrandbits(64):016x}", above.span_id
            run = Run(above.request, key, name, *ids, time.time_ns(), {KIND: kind})
            if above.live:
                self._go_live(run, trace.set_span_in_context(above.live))
        self.runs[key] = run
        if run:
            run.request.open[key] = run
        return run

    def note(self, run: Run, attribute: str, value: Any, *, handed_on: bool = False) -> None:
        """`handed_on` says that none of the app's code has run since the value was last noted."""
        request = run.request
        last, copy = request.last
        try:
            if not (handed_on and value is last):
                request.last = value, (copy := request.snapshots.of(value))
            if copy is not None:
                run.attributes[attribute] = copy
        except Exception as error:  # with a value missing, the rest could be misread
            if not isinstance(error, TooLargeError):
                report("Reading a step's data", error)
            if request.held:
                self._backlog.drop(request.held)
        if request.snapshots.size > _NOTED_BYTES and request.held:
            self._backlog.grow(request.held, request.snapshots.new_bytes())

    def end(self, key: Hashable, output: Any = None, *, failed: bool = False) -> None:
        if run := self.runs.pop(key, None):
            self.finish(run, output, failed=failed)

    def finish(self, run: Run, output: Any, *, failed: bool) -> None:
        """End a step that has been taken out of `runs`."""
        request = run.request
        if output is not None:
            self.note(run, "output.value", output)
        request.open.pop(run.key, None)
        if run.parent_id is None:
            for other in reversed(list(request.open)):
                if other in self.runs:
                    self.end(other, failed=True)
                    self.ignore(other)
            self._unscored.pop(request, None)
        now = time.time_ns()
        if held := request.held:
            ids = request.trace_id, run.span_id, run.parent_id
            span = Span(*ids, run.name, run.start, now, run.attributes, failed=failed)
            self._backlog.span_ended(held, span, request.snapshots.new_bytes(), 0)
        if run.live:
            self._end_live(run, now, failed)

    def _root(
        self, key: Hashable, name: str, kind: Kind, describe: Describe, conversation: str | None
    ) -> Run | None:
        while len(self.runs) > _MOST_OPEN:
            with contextlib.suppress(RuntimeError):  # another thread changed it
                self.runs.pop(next(iter(self.runs)), None)
        live = self._tracer.start_span(name) if self._tracer else None
        # With no span of our own, scores are tied to the app's, which its backend has.
        context = (live or trace.get_current_span()).get_span_context()
        trace_id = f"{context.trace_id:032x}" if context.trace_id else None
        held = self._begin(trace_id, False, conversation)
        if not (held or (live and live.is_recording())):
            return None
        live = live if live and live.is_recording() else None
        request = Recording(held.trace_id if held else trace_id or "", held, Snapshots(describe))
        span_id = f"{context.span_id or self._random.getrandbits(64):016x}"
        if held:
            self._backlog.span_began(held, span_id)
            held.on_read.append(lambda _: self._abandon(request))
        else:
            self._unscored[request] = None
            if len(self._unscored) > _MOST_OPEN_UNSCORED:
                self._abandon(next(iter(self._unscored)))
        noted = {KIND: kind, CONVERSATION: conversation} if conversation else {KIND: kind}
        return Run(request, key, name, span_id, None, time.time_ns(), noted, live)

    def _abandon(self, request: Recording) -> None:
        """Let go of a request's open steps, so that what they hold is freed."""
        if request.held and request.held.outcome == "dropped" and self._tracer and request.open:
            request.held = None  # the provider still gets its spans
            self._unscored[request] = None
            return
        self._unscored.pop(request, None)
        for key in list(request.open):
            if key in self.runs:
                self.ignore(key)
        request.open.clear()

    def _go_live(self, run: Run, context: Any) -> None:
        run.live = self._tracer.start_span(run.name, context, start_time=run.start)
        run.span_id = f"{run.live.get_span_context().span_id:016x}"

    def _end_live(self, run: Run, now: int, failed: bool) -> None:
        try:
            run.live.set_attributes(span_attributes(self._hidden(run.attributes)))
        finally:
            run.live.set_status(trace.StatusCode.ERROR if failed else trace.StatusCode.OK)
            run.live.end(now)

    def _hidden(self, attributes: Mapping[str, Any]) -> Mapping[str, Any]:
        if self._redact is None:
            return attributes
        return {**redacted(attributes, self._redact), KIND: attributes[KIND]}
