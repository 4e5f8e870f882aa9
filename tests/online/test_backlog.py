from hypothesis import given, settings
from hypothesis import strategies as st

from rageval.online import Limits
from rageval.online.backlog import Backlog
from rageval.online.pending import State
from rageval.traces.span import Span
from support.live import adds_up

EVENTS = {
    "began": lambda b, t, n: b.span_began(t, str(n)),
    "ended": lambda b, t, n: b.span_ended(
        t, Span(t.trace_id, str(n), "0" if n else None, "", 0, 0, {}), 900, 0
    ),
    "grew": lambda b, t, n: b.grow(t, 2000 * n),
    "deferred": lambda b, t, n: b.defer(t),
    "hurried": lambda b, t, n: b.hurry(also_open=bool(n)),
    "read": lambda b, t, n: (b.mark_read(t), b.owe(t, 1, n)),
    "scored": lambda b, t, n: b.resolve(t, "scored"),
    "dropped": lambda b, t, n: b.drop(t),
}


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(EVENTS)), st.integers(0, 2), st.integers(0, 2)), max_size=40
    )
)
def test_in_any_order_of_events_each_request_is_counted_once(events):
    backlog, read, done = Backlog(Limits(max_bytes=8000)), [], []
    backlog.on_done = done.append
    traces = [backlog.open(name) for name in "abc"]
    for trace in traces:
        trace.on_read.append(read.append)
    for event, which, number in events:
        before = (trace := traces[which]).state
        EVENTS[event](backlog, trace, number)
        assert trace.state.value >= before.value or before is State.SETTLING
        assert backlog.counts.seen == 3 and adds_up(backlog.counts)
        assert backlog.counts.pending == sum(each.state is not State.DONE for each in traces)
        assert all(each.is_open for each in backlog.ripe())
    for trace in traces:
        backlog.drop(trace)
    assert (backlog.counts.pending, backlog._bytes, len(read), len(done)) == (0, 0, 3, 3)
