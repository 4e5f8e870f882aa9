"""A span as it was recorded, and as a convention explains it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from rageval.sample import Context

Kind = Literal["chain", "agent", "llm", "retriever", "tool"]
ADDED = "rageval.contexts"
"""An event whose `documents`, a JSON list, were retrieved under its span."""
SCOPE = "otel.scope.name"
"""The attribute in which a span is given the name of the library that made it."""


class Span(NamedTuple):
    """Ids are lower-case hex, and times are nanoseconds. `dropped` counts lost attributes."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    attributes: Mapping[str, Any]
    events: Sequence[tuple[str, Mapping[str, Any]]] = ()
    failed: bool = False
    dropped: int = 0
    remote_parent: bool = False

    @property
    def is_local_root(self) -> bool:
        return self.parent_id is None or self.remote_parent


class ToolCall(NamedTuple):
    name: str
    arguments: Any = None
    id: str | None = None


class Message(NamedTuple):
    """`role` is system, user, assistant or tool. A tool's message answers the call in `calls`."""

    role: str
    text: str
    calls: tuple[ToolCall, ...] = ()
    failed: bool = False


@dataclass(eq=False, slots=True)
class Step:
    """What one span of a request did. `kind` is None for a span that no convention knows."""

    span: Span
    kind: Kind | None = None
    input: Any = None
    output: Any = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    prompt: Sequence[Message] = ()
    model: str | None = None
    reply: str | None = None
    calls: Sequence[ToolCall] = ()
    """Those that a model asks for, or the one that a tool's step carries out."""
    has_tools: bool = False
    variables: Mapping[str, Any] = field(default_factory=dict)
    """What was filled into a prompt's template."""

    query: str | None = None
    documents: Sequence[Context] | None = None
    """All that a retriever returned, or None if the span does not hold all of their text."""

    declared: bool = False
    """The app itself says that its model was shown exactly `documents`."""
    starts_request: bool = False
    """It is a request of its own, whatever the span above it."""
    cut: bool = False
    """A value was cut short by the tracer's limit on length."""
    pauses: bool = False
    """It stopped its request, to wait for a person."""

    parent: "Step | None" = field(default=None, repr=False)
    children: "list[Step]" = field(default_factory=list, repr=False)

    within: "Step | None" = field(default=None, repr=False)
    """The nearest tool or retriever above it."""
    above: frozenset[Kind | None] = frozenset()

    @property
    def calls_tools(self) -> bool:
        return bool(self.calls)

    def replied(self, said: Message | None) -> None:
        if said:
            self.reply, self.calls = said.text, said.calls

    def make_root(self) -> None:
        """Cuts it from its parent, and tells each step below what it lies in."""
        self.parent, self.within, self.above = None, None, frozenset()
        for step in self.walk():
            if not step.children:
                continue
            within = step if step.kind in ("tool", "retriever") else step.within
            above = step.above | {step.kind}
            for child in step.children:
                child.parent, child.within, child.above = step, within, above

    def walk(self) -> Iterator["Step"]:
        """This step and all below it, each before its children."""
        stack = [self]
        while stack:
            yield (step := stack.pop())
            stack += reversed(step.children)

    def ancestors(self) -> Iterator["Step"]:
        step = self.parent
        while step:
            yield step
            step = step.parent

    def inside(self, *kinds: Kind) -> bool:
        return not self.above.isdisjoint(kinds)


def all_above(steps: Iterable[Step]) -> set[Step]:
    """The ancestors of any of these, each visited once."""
    found: set[Step] = set()
    for step in steps:
        found.update(takewhile(lambda each: each not in found, step.ancestors()))
    return found
