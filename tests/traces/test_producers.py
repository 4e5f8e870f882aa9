"""What tracers write that no capture at hand shows, and tracers that are not known at all."""

import cProfile
import json
import pstats

import pytest
from opentelemetry.sdk.trace import TracerProvider

from rageval.online import RagEvalSpanProcessor, add_contexts
from rageval.traces import read_traces
from rageval.traces.assembler import assemble
from rageval.traces.span import Span
from support import FIXTURES
from support.spans import as_json, as_protobuf, collecting, rag_request

PAGES = ["The first ferry leaves the north pier at 06:40.", "Bicycles travel free on every ferry."]
SAVED = FIXTURES / "traces/mlflow_saved/decorated_to_json.mlflow.jsonl"


def spans_of(*steps):
    """The first holds the others. Each is a name and its attributes."""
    return [
        Span(
            "a" * 32,
            f"{at + 1:016x}",
            f"{1:016x}" if at else None,
            name,
            10 * at,
            10 * at + 5 if at else 10**9,
            {k: v if isinstance(v, str) else json.dumps(v) for k, v in attributes.items()},
        )
        for at, (name, attributes) in enumerate(steps)
    ]


def observed(kind, given, returned):
    values = {"type": kind, "input": given, "output": returned}
    return kind, {f"langfuse.observation.{key}": value for key, value in values.items()}


ASKED = {"role": "user", "content": "When?"}
EXCHANGES = {
    "OpenAI": [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find"}}]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps({"results": PAGES})},
    ],
    "Responses": [
        {"type": "function_call", "call_id": "1", "name": "find", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": str(PAGES)},
    ],
    "Anthropic": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "find"}]},
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "content": [{"type": "text", "text": PAGES[0]}]},
                {"type": "tool_result", "content": "Timed out.", "is_error": True},
                {"type": "tool_result", "content": PAGES[1]},
            ],
        },
    ],
    "Haystack": [
        {"role": "assistant", "content": [{"tool_call": {"tool_name": "find", "id": "1"}}]},
        {"role": "tool", "content": [{"tool_call_result": {"result": str(PAGES), "error": False}}]},
    ],
}


@pytest.mark.parametrize("form", EXCHANGES)
def test_a_tools_result_is_read_from_each_providers_messages(form):
    (sample,) = assemble(
        spans_of(
            observed("span", {"args": ["When?"], "kwargs": {}}, "At 06:40."),
            observed("generation", [ASKED, *EXCHANGES[form]], "At 06:40."),
        )
    )
    assert (sample.question, list(sample.contexts), sample.answer) == ("When?", PAGES, "At 06:40.")


def test_a_decorated_function_that_returns_passages_is_a_retriever():
    prompt = [{"role": "system", "content": PAGES[1]}, ASKED]
    (sample,) = assemble(
        spans_of(
            observed("span", "When?", "Free."),
            observed("span", {"args": ["When?"], "kwargs": {}}, PAGES),
            observed("generation", prompt, "Free."),
        )
    )
    assert list(sample.contexts) == PAGES[1:]


def test_haystacks_agent_is_read():
    said = [{"role": "user", "content": [{"text": "When?"}]}]
    reply = {"role": "assistant", "content": [{"text": "At 06:40."}]}
    whole = [*said, *EXCHANGES["Haystack"]]
    (sample,) = assemble(
        spans_of(
            (
                "haystack.agent.run",
                {
                    "haystack.agent.input": {"messages": said},
                    "haystack.agent.output": {"messages": [*whole, reply]},
                },
            ),
            (
                "haystack.agent.step.tool",
                {"haystack.tool.name": "find", "haystack.agent.step.tool.output": PAGES},
            ),
            (
                "haystack.agent.step.llm",
                {
                    "haystack.agent.step.llm.input": {"messages": whole},
                    "haystack.agent.step.llm.output": {"replies": [reply]},
                },
            ),
        )
    )
    assert (list(sample.contexts), sample.metadata["tool_calls"][0]["name"]) == (PAGES, "find")


@pytest.mark.parametrize("indent", [None, 2])
def test_mlflows_traces_may_be_saved_as_one_list(tmp_path, indent):
    traces = list(map(json.loads, SAVED.read_bytes().splitlines()))
    (path := tmp_path / "traces.json").write_text(json.dumps(traces, indent=indent))
    assert read_traces(path).samples == read_traces(SAVED).samples != []


@pytest.mark.parametrize("save", [as_protobuf, lambda spans: as_json(spans).encode()])
def test_an_unknown_tracer_is_named_and_its_spans_reach_extract(cli, tmp_path, save):
    provider, exporter = collecting()
    provider.get_tracer("acme.rag").start_span("ask", attributes={"acme.reply": "Six."}).end()
    (path := tmp_path / "spans").write_bytes(save(exporter.get_finished_spans()))
    ran = cli("samples", path)
    assert (ran.status, "acme.rag" in ran.err) == (2, True)
    assert read_traces(path).skipped[0].code == "unknown_producer"

    def extract(request):
        return {"contexts": PAGES, "answer": request.spans[0].attributes["acme.reply"]}

    assert [each.answer for each in read_traces(path, extract=extract)] == ["Six."]


def test_added_contexts_reach_the_processor_through_the_current_span():
    provider, processor = TracerProvider(), RagEvalSpanProcessor(metrics=[])
    provider.add_span_processor(processor)
    tracer = provider.get_tracer("app")
    with tracer.start_as_current_span("ask", attributes=observed("span", "When?", "Free.")[1]):
        add_contexts(PAGES)
        tracer.start_span("llm", attributes=observed("generation", PAGES[1], "Free.")[1]).end()
    provider.shutdown()
    assert list(processor.results[0].sample.contexts) == PAGES[1:]


def test_the_processor_samples_whole_conversations_that_a_tracer_names():
    provider, processor = TracerProvider(), RagEvalSpanProcessor(metrics=[], sample_rate=0.5)
    provider.add_span_processor(processor)
    tracer = provider.get_tracer("app")
    for turn in range(60):
        named = {"session.id": f"s{turn % 20}", "openinference.span.kind": "CHAIN"}
        with tracer.start_as_current_span("chat", attributes=named):
            rag_request(tracer)
    provider.shutdown()
    scored = [row.sample.metadata["conversation_id"] for row in processor.results]
    assert 3 < len(set(scored)) < 17
    assert {scored.count(each) for each in scored} == {3}


def test_the_work_of_assembling_is_linear_in_the_steps():
    """Calls, counted, for a chain in which each step refines the last one's draft."""

    def calls(count):
        pages = [f"Crate {n} of the ledger holds lanterns and rope." for n in range(count)]
        drafts = [f"Draft {n} says that there are lanterns." for n in range(count + 1)]
        steps = [
            observed("generation", f"{pages[n]} So far: {drafts[n]}", drafts[n + 1])
            for n in range(count)
        ]
        spans = spans_of(
            observed("chain", "What?", drafts[-1]), observed("retriever", "What?", pages), *steps
        )
        with cProfile.Profile() as profile:
            (sample,) = assemble(spans)
        assert list(sample.contexts) == pages
        return pstats.Stats(profile).total_calls

    assert calls(400) < 4.5 * calls(100)
