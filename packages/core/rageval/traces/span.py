"""A span as it was recorded, and as a convention explains it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rageval.sample import Context

Kind = Literal["chain", "agent", "llm", "retriever", "tool"]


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


class Message(NamedTuple):
    """`role` is system, user, assistant or tool."""

    role: str
    text: str


@dataclass(eq=False)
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
    calls_tools: bool = False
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

    parent: "Step | None" = field(default=None, repr=False)
    children: "list[Step]" = field(default_factory=list, repr=False)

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
        return any(step.kind in kinds for step in self.ancestors())
