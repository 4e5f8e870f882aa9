"""Turns the spans of one trace into samples. Live capture and trace files both come here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rageval.sample import Sample
from rageval.traces import inputs, payloads
from rageval.traces.conventions import conversation_in, read_step
from rageval.traces.documents import document_list
from rageval.traces.memory import Memory
from rageval.traces.request import Request, model_calls, read_request
from rageval.traces.service import service_in
from rageval.traces.span import ADDED, SCOPE, Span, Step

Extract = Callable[[Request], Sample | Mapping[str, Any] | None]
"""Returns a sample, or the fields to put in place of those that were found, or None to skip."""

_MOST_AROUND = 16


@dataclass(frozen=True)
class Skipped:
    """A request of the trace `trace_id` that gave no sample. `reason` is for people.

    `code` is "no_retrieval", "no_lookup" (an agent answered without looking), "paused",
    "unknown_producer", "unfinished", "damaged", "unreadable", "extract" or "unclear". `metadata`
    is what its sample would have had.
    """

    trace_id: str | None
    reason: str
    code: str = "unclear"
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return f"trace {self.trace_id}: {self.reason}" if self.trace_id else self.reason


def assemble(
    spans: Iterable[Span], extract: Extract | None = None, memory: Memory | None = None
) -> list[Sample | Skipped]:
    """One outcome for each request in a trace. The order of the spans makes no difference.

    `memory` has what earlier traces showed of their conversations, and is added to.
    """
    memory = memory or Memory()
    ordered = sorted({span.span_id: span for span in spans}.values(), key=_by_time)
    try:
        steps = [read_step(span) for span in ordered]
        if ordered and not any(step.kind for step in steps):
            return [_outcome(_unknown(ordered), extract)]
        by_id = {span.span_id: span for span in ordered}
        requests = (_placed(read_request(root, memory), by_id) for root in _requests(steps))
        outcomes = [_outcome(request, extract) for request in requests]
        for step in steps:  # with no cycles they are freed now, and the app's collector is spared
            step.parent = step.within = None
        return outcomes
    except Exception as error:  # spans come from anywhere, and one odd trace must not stop the rest
        return [
            Skipped(
                ordered[0].trace_id,
                f"it could not be read: {type(error).__name__}: {error}",
                "unreadable",
            )
        ]


def finished_until(spans: Iterable[Span], *, loose: bool) -> tuple[int, int]:
    """How many requests are surely over among the spans under one that is still open, and the
    time from which a span belongs to a later one.

    Steps with no span around them count only if `loose`, and then once another request follows.
    """
    ordered = sorted(spans, key=_by_time)
    roots = _requests([read_step(span) for span in ordered])
    is_whole = [bool(root.span.attributes) for root in roots]  # a stand-in has none
    if not loose:
        over = roots[: is_whole.index(False)] if False in is_whole else roots
    else:
        over = roots if all(is_whole[-1:]) else roots[:-1]
    latest = max((step.span.start for root in over for step in root.walk()), default=0)
    return len(over), latest + 1


def _placed(request: Request, by_id: Mapping[str, Span]) -> Request:
    """With the service and the session, which may be known only to a span around the request."""
    around, above = list[Mapping[str, Any]](), by_id.get(request.found["span_id"])
    while above and len(around) < _MOST_AROUND:
        around.append(above.attributes)
        above = by_id.get(above.parent_id or "")
    metadata = request.found["metadata"]
    metadata |= {k: v for k, v in service_in(around).items() if k not in metadata}
    is_named = metadata.get("conversation_id") not in (None, request.found["trace_id"])
    if not is_named and (session := next(filter(None, map(conversation_in, around)), None)):
        metadata["conversation_id"] = session
    return request


def _unknown(spans: list[Span]) -> Request:
    scopes = sorted({str(span.attributes.get(SCOPE, "a tracer with no name")) for span in spans})
    found: dict[str, Any] = {
        "trace_id": spans[0].trace_id,
        "span_id": spans[0].span_id,
    }
    found["metadata"] = service_in([spans[0].attributes])
    problem = (
        f"its spans, from {', '.join(scopes[:5])}, follow no convention that rageval knows; if "
        "they are a RAG request, pass extract= to read them"
    )
    return Request(spans, found=found, problem=problem, code="unknown_producer")


def _by_time(span: Span) -> tuple[int, int, str]:
    return span.start, -span.end, span.span_id


def _outcome(request: Request, extract: Extract | None) -> Sample | Skipped:
    trace_id, noted = request.found["trace_id"], request.found["metadata"]
    if extract is None:
        return request.sample or Skipped(trace_id, request.problem or "", request.code, noted)
    given = extract(request)
    if given is None:
        code = request.code if request.problem else "extract"
        return Skipped(trace_id, request.problem or "extract returned None", code, noted)
    if isinstance(given, Sample):
        given = {key: value for key, value in vars(given).items() if value or key == "contexts"}
    fields = {
        **request.found,
        **({"contexts_joined": False} if "contexts" in given else {}),
        **given,
    }
    if request.problem and any(fields.get(key) is None for key in ("contexts", "answer")):
        return Skipped(trace_id, request.problem, request.code, noted)
    return Sample(**fields)


def _requests(read: list[Step]) -> list[Step]:
    """The outermost step of each request."""
    steps = {step.span.span_id: step for step in read}
    for step in read:
        step.parent = None if step.starts_request else steps.get(step.span.parent_id or "")
    # A span whose parent is lost belongs to the request that was under way around it.
    first = next((step for step in read if step.span.is_local_root and step.kind), None)
    for step in read:
        is_lost = not (step.parent or step.span.is_local_root or step.starts_request)
        if (
            first
            and is_lost
            and first.span.start <= step.span.start <= step.span.end <= first.span.end
        ):
            step.parent = first
    _break_cycles(read)
    tops = [step for step in read if step.parent is None]
    for step in read:
        if step.parent:
            step.parent.children.append(step)
        if step.span.events:
            step.children += _added(step.span)
    for top in tops:
        top.make_root()
    # Spans whose parent never arrived may be parts of one request.
    own = [top for top in tops if top.span.is_local_root or top.starts_request]
    orphans = [top for top in tops if not (top.span.is_local_root or top.starts_request)]
    groups = [[top] for top in own] + ([orphans] if orphans else [])
    roots = [root for group in groups for root in _requests_among(group)]
    return sorted(roots, key=lambda root: _by_time(root.span))


def _break_cycles(steps: list[Step]) -> None:
    reached_from: dict[Step, Step] = {}
    for start in steps:
        step = start
        while step not in reached_from:
            reached_from[step] = start
            if step.parent and reached_from.get(step.parent) is start:
                step.parent = None
            step = step.parent or step


def _added(span: Span) -> Iterator[Step]:
    """What `add_contexts` left on a span, as the retrievals that it stands for."""
    for name, details in span.events:
        if name == ADDED:
            documents = document_list(payloads.parsed(details.get("documents")))
            yield Step(span._replace(end=span.start, events=()), "retriever", documents=documents)


def _requests_among(tops: list[Step]) -> Iterator[Step]:
    """Looks through spans that no convention knows, such as an HTTP server's."""
    known = sorted(
        (each for top in tops for each in _outermost_known(top)), key=lambda s: _by_time(s.span)
    )
    alone = len(known) == 1 and known[0].kind != "llm" and known[0].span.is_local_root
    alone = alone and bool(known[0].children or known[0].input or known[0].span.failed)
    whole = [step for step in known if alone or _is_whole(step)]
    # An engine that was handed a model's rewrite of the question is only part of the request.
    taken = set(whole)
    written = {call.reply for call in model_calls([s for s in known if s not in taken])}
    whole = [step for step in whole if (inputs.question_in(step.input) or 0) not in written]
    taken = set(whole)
    loose = [step for step in known if step not in taken]
    failed = any(top.span.failed for top in tops)
    for step in whole:
        step.parent = None
    yield from whole
    if whole and not any(_retrieves(step) for step in loose):
        return  # a title, a guard or an embedding beside the request is not another one
    for run in (runs := list(_runs(loose))):
        if any(each.kind in ("llm", "retriever") for step in run for each in step.walk()):
            yield _joined(run, (run if runs[1:] else tops)[0].span, failed)


def _outermost_known(top: Step) -> Iterator[Step]:
    stack = [top]
    while stack:
        step = stack.pop()
        if step.kind:
            yield step
        else:
            stack += step.children


def _is_whole(step: Step) -> bool:
    """Whether both retrieval and generation lie under a step."""
    if step.kind not in ("chain", "agent"):
        return False
    below = list(step.walk())
    generates = any(each.kind == "llm" and not each.inside("retriever") for each in below)
    is_agent = any(e.has_tools or any(m.role == "tool" for m in e.prompt) for e in below)
    is_request = generates and (is_agent or _retrieves(step))
    return step.starts_request or is_request or any(each.declared for each in below)


def _retrieves(step: Step) -> bool:
    return any(each.kind in ("retriever", "tool") for each in step.walk())


def _runs(loose: list[Step]) -> Iterator[list[Step]]:
    """Loose steps, divided wherever a new retrieval follows an answer."""
    run: list[Step] = []
    retrieved = answered = False
    for step in loose:
        if _retrieves(step):
            if answered:
                yield run
                run, answered = [], False
            retrieved = True
        elif retrieved:
            answered |= any(not call.calls_tools for call in model_calls(list(step.walk())))
        run.append(step)
    yield run


def _joined(run: list[Step], outer: Span, failed: bool) -> Step:
    """A stand-in for the span that would have held these steps."""
    failed = failed or run[-1].span.failed
    span = outer._replace(start=run[0].span.start, failed=failed, attributes={}, events=())
    root = Step(span, "chain", children=run)
    if run[-1].kind in ("chain", "agent") and any(each.kind == "llm" for each in run[-1].walk()):
        root.input, root.output, root.metadata = run[-1].input, run[-1].output, run[-1].metadata
    for step in run:
        step.parent = root
    return root
