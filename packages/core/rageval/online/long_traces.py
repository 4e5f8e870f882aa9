"""Requests under a span that outlives them, such as a websocket's or a batch job's.

They are taken out of their trace as they finish. The danger is an open span that is itself a
request, as an agent is around the chains that it calls.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from rageval.online.backlog import Backlog
from rageval.online.pending import PendingTrace
from rageval.traces.assembler import finished_until
from rageval.traces.conventions import read_step
from rageval.traces.span import SCOPE, Span

_SHARE_OF_BYTES, _SHARE_OF_AGE = 16, 4


def divide(backlog: Backlog, held: PendingTrace, *, closing: bool) -> None:
    with backlog.lock:
        spans, readers = dict(held.spans), list((held.under_way or {}).values())
    limits, now = backlog.limits, time.monotonic()
    age, is_large = now - held.began, held.size > limits.max_bytes / _SHARE_OF_BYTES
    is_quiet = now - held.touched >= limits.trace_timeout
    is_pressed = is_large or closing or age >= min(limits.trace_timeout, limits.max_age)
    below = _by_parent(spans.values())
    outer = below.keys() - spans.keys()
    under_way = {span.span_id: span for span in (read() for read in readers if read)}
    chosen = outer & plain_among(under_way, spans.values()).keys() if outer else set()
    if not under_way and outer and (is_large or age >= limits.max_age / _SHARE_OF_AGE):
        # Nothing is known of a span until it ends. The long-lived one has the most children.
        chosen = {max(outer, key=lambda each: len(below[each]))}
    busy = {span.parent_id for span in under_way.values()}
    for parent in chosen:
        inside = _with_all_below(below[parent], below)
        count, until = finished_until(inside, loose=is_pressed or not under_way)
        is_over = is_quiet and parent not in busy
        is_chaff = is_large and not count and not any(map(is_known, inside))
        if is_chaff or (is_over and any(map(is_known, inside))):
            backlog.divide(held, inside, count)
        elif count > (0 if held.divided or is_pressed else 1):  # one may be an outer span's step
            tops = [span for span in below[parent] if span.start < until]
            backlog.divide(held, _with_all_below(tops, below), count)


def plain_among(under_way: Mapping[str, Span], ended: Iterable[Span]) -> dict[str, Span]:
    """The open spans that are no step of a request, and lie under none."""
    # Some instrumentations say what a span is only as it ends.
    scopes = {str(span.attributes.get(SCOPE)) for span in under_way.values()}
    doubted = {each for each in scopes if "instrumentation" in each}
    late = {
        s.attributes[SCOPE]
        for s in ended
        if str(s.attributes.get(SCOPE)) in doubted and is_known(s)
    }
    plain: dict[str, Span] = {}
    for span in under_way.values():  # parents begin first
        is_inside = span.parent_id in under_way and span.parent_id not in plain
        if not (is_inside or span.attributes.get(SCOPE) in late or is_known(span)):
            plain[span.span_id] = span
    return plain


def without_cut_requests(spans: Sequence[Span], cut: Iterable[str]) -> list[Span]:
    """A request that has lost some of its steps must not be scored as if they were all there."""
    by_id, broken = {span.span_id: span for span in spans}, dict[str, Span]()
    for span_id in cut:
        span = by_id.get(span_id)
        while span and span.span_id not in broken:
            broken[span.span_id], span = span, by_id.get(span.parent_id or "")
    lost = _with_all_below(filter(is_known, broken.values()), _by_parent(spans))
    gone = {span.span_id for span in lost}
    return [span for span in spans if span.span_id not in gone]


def is_known(span: Span) -> bool:
    try:
        return read_step(span).kind is not None
    except Exception:  # the assembler will say that it cannot be read
        return True


def _by_parent(spans: Iterable[Span]) -> dict[str, list[Span]]:
    below = defaultdict(list)
    for span in spans:
        below[span.parent_id or ""].append(span)
    return below


def _with_all_below(tops: Iterable[Span], below: Mapping[str, list[Span]]) -> list[Span]:
    found, stack = dict[str, Span](), list(tops)
    while stack:
        if (span := stack.pop()).span_id not in found:
            found[span.span_id] = span
            stack += below.get(span.span_id, ())
    return list(found.values())
