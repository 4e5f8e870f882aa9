"""One trace between the app and its outcome."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from rageval.online.limits import Outcome, Tally, new_tally
from rageval.traces.span import Span


class State(Enum):
    COLLECTING = auto()
    SETTLING = auto()
    """Its root has come. A span that begins takes it back to collecting."""
    READ = auto()
    DONE = auto()


_OPEN = (State.COLLECTING, State.SETTLING)  # an enum's members are slow to look up


@dataclass(eq=False, slots=True)
class PendingTrace:
    """The spans of one trace, then its samples until each has an outcome. The backlog writes it."""

    trace_id: str
    began: float
    touched: float
    owed: int
    """Outcomes still to be counted. Late spans owe none, unless they prove to be a request."""
    owner: Any = None
    """The pipeline of the scorer that it came to. Scorers with equal settings share a backlog."""
    tally: Tally = field(default_factory=new_tally)
    """That scorer's own counts."""
    on_read: list[Callable[["PendingTrace"], None]] = field(default_factory=list)
    state: State = State.COLLECTING
    spans: dict[str, Span] = field(default_factory=dict)
    span_ids: list[str] = field(default_factory=list)
    """Those of its spans, once it has let go of them."""
    under_way: dict[str, Callable[[], Span] | None] | None = None
    """Open spans, with a way to read each. None if only ends are seen."""
    next_look: float = math.inf
    """When to see what can be made of it although it is still collecting."""
    looked: float = 0
    divided: bool = False
    """Requests under its long-lived span have been taken out of it."""
    cut: frozenset[str] = frozenset()
    """Spans that have lost some of what lay under them."""
    size: int = 0
    due: float = 0
    """When to read it, once it is settling."""
    hurried: bool = False
    """Someone is waiting for it."""
    stalled: bool = False
    """It cannot go on for now, and is kept, so they are to wait no longer."""
    is_spooled: bool = False
    outcome: Outcome | None = None

    @property
    def is_open(self) -> bool:
        return self.state in _OPEN

    @property
    def unfinished(self) -> bool:
        """A tracer may leave a span open for good, so an ended root is enough to be finished."""
        return self.state is State.COLLECTING and bool(self.under_way)


def size_of(span: Span) -> int:
    return _size(span.attributes) + sum(_size(details) for _, details in span.events)


def _size(value: Any) -> int:
    if isinstance(value, str):
        return 50 + (len(value) if value.isascii() else 2 * len(value))
    if isinstance(value, dict):
        return sum(80 + len(key) + _size(item) for key, item in value.items())
    return sum(map(_size, value)) if isinstance(value, list) else 32
