"""Turns the spans of one trace into samples. Live capture and trace files both come here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rageval.sample import Sample
from rageval.traces import messages
from rageval.traces.conventions import read_step
from rageval.traces.request import Request, model_calls, read_request
from rageval.traces.span import Span, Step

Extract = Callable[[Request], Sample | Mapping[str, Any] | None]
"""Returns a sample, or the fields to put in place of those that were found, or None to skip."""


@dataclass(frozen=True)
class Skipped:
    """A request of the trace `trace_id` that gave no sample. `reason` is for people.

    `code` is "no_retrieval", "unfinished", "damaged", "unreadable", "extract" or "unclear".
    """

    trace_id: str | None
    reason: str
    code: str = "unclear"

    def __str__(self) -> str:
        return f"trace {self.trace_id}: {self.reason}" if self.trace_id else self.reason


def assemble(spans: Iterable[Span], extract: Extract | None = None) -> list[Sample | Skipped]:
    """One outcome for each request in a trace. The order of the spans makes no difference."""
    ordered = sorted({span.span_id: span for span in spans}.values(), key=_by_time)
    try:
        return [_outcome(read_request(root), extract) for root in _requests(ordered)]
    except Exception as error:  # spans come from anywhere, and one odd trace must not stop the rest
        return [
            Skipped(
                ordered[0].trace_id,
                f"it could not be read: {type(error).__name__}: {error}",
                "unreadable",
            )
        ]


def _by_time(span: Span) -> tuple[int, int, str]:
    return span.start, -span.end, span.span_id


def _outcome(request: Request, extract: Extract | None) -> Sample | Skipped:
    trace_id = request.found["trace_id"]
    if extract is None:
        return request.sample or Skipped(trace_id, request.problem or "", request.code)
    given = extract(request)
    if given is None:
        code = request.code if request.problem else "extract"
        return Skipped(trace_id, request.problem or "extract returned None", code)
    if isinstance(given, Sample):
        given = {key: value for key, value in vars(given).items() if value or key == "contexts"}
    fields = {
        **request.found,
        **({"contexts_joined": False} if "contexts" in given else {}),
        **given,
    }
    if request.problem and any(fields.get(key) is None for key in ("contexts", "answer")):
        return Skipped(trace_id, request.problem, request.code)
    return Sample(**fields)


def _requests(spans: list[Span]) -> list[Step]:
    """The outermost step of each request."""
    steps = {span.span_id: read_step(span) for span in spans}
    tops = []
    for step in steps.values():
        parent = None if step.starts_request else steps.get(step.span.parent_id or "")
        if parent is None or parent is step or step in parent.ancestors():
            tops.append(step)
        else:
            step.parent = parent
            parent.children.append(step)
    # Spans whose parent never arrived may be parts of one request.
    orphans = [top for top in tops if not (top.span.is_local_root or top.starts_request)]
    groups = [[top] for top in tops if top not in orphans] + ([orphans] if orphans else [])
    roots = [root for group in groups for root in _requests_among(group)]
    return sorted(roots, key=lambda root: _by_time(root.span))


def _requests_among(tops: list[Step]) -> Iterator[Step]:
    """Looks through spans that no convention knows, such as an HTTP server's."""
    known = sorted(
        (each for top in tops for each in _outermost_known(top)), key=lambda s: _by_time(s.span)
    )
    alone = len(known) == 1 and known[0].kind != "llm" and known[0].span.is_local_root
    alone = alone and bool(known[0].children or known[0].input or known[0].span.failed)
    whole = [step for step in known if alone or _is_whole(step)]
    # An engine that was handed a model's rewrite of the question is only part of the request.
    written = {call.reply for call in model_calls([s for s in known if s not in whole])}
    whole = [step for step in whole if (messages.question_in(step.input) or 0) not in written]
    loose = [step for step in known if step not in whole]
    failed = any(top.span.failed for top in tops)
    for step in whole:
        step.parent = None
    yield from whole
    if whole and not any(_retrieves(step) for step in loose):
        return  # a title, a guard or an embedding beside the request is not another one
    for run in _runs(loose):
        if any(each.kind in ("llm", "retriever") for step in run for each in step.walk()):
            yield _joined(run, tops[0].span, failed)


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
    return step.starts_request or (generates and _retrieves(step)) or any(s.declared for s in below)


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
