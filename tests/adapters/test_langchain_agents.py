"""Agents and conversations on LangChain and LangGraph, captured as a user would."""

import asyncio
import inspect
import json
import operator
import pickle
from collections import Counter
from typing import Annotated, TypedDict
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    TodoListMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import ToolException, create_retriever_tool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from rageval.online import add_contexts
from rageval.testing import ScriptedJudge
from rageval_langchain import RagEvalCallbackHandler, evaluate_chain
from support.agents import (
    PAGES,
    ChainModel,
    assert_contexts,
    assert_fields,
    call,
    find,
    only,
    samples,
    skip_codes,
    texts,
)
from support.langchain_parts import joined, lcel


def documents(query):
    return [Document(p.text, id=name, metadata=p.metadata) for name, p in find(query).items()]


class Pages(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return documents(query)


GUIDE = create_retriever_tool(Pages(), "guide", "Reads the guide.")


def look(query):
    return call("guide", query=query)


def model(*replies):
    return ChainModel(replies=list(replies))


def agent(*replies, tools=(GUIDE,), **options):
    return create_agent(model(*replies), tools, checkpointer=InMemorySaver(), **options)


def on(handler, thread="visit"):
    return {"callbacks": [handler], "configurable": {"thread_id": thread}}


def said(text):
    return {"messages": [HumanMessage(text)]}


def talk(app, handler, *questions, thread="visit"):
    return [app.invoke(said(each), on(handler, thread)) for each in questions][-1]


@pytest.fixture
def handler():
    with RagEvalCallbackHandler(metrics=[]) as handler:
        yield handler


def test_a_follow_up_keeps_what_was_carried_over_apart_from_what_it_retrieved(handler):
    app = agent(look("ferns maze"), "At 09:40.", "It has 212.", look("punts"), "Five people.")
    talk(app, handler, "When can I see the ferns?", "How many turnings has the maze?")
    app.invoke(said("And how many fit in a boat?"), on(handler) | {"run_id": (run := uuid4())})
    first, second, third = rows = samples(handler)
    assert [each.metadata["conversation_id"] for each in rows] == ["visit"] * 3
    assert [each.metadata["turn"] for each in rows] == [1, 2, 3]
    assert [list(each.metadata.get("carried_over", ())) for each in rows] == [[], [0, 1], [0, 1]]
    assert second.context_ids == ("ferns", "maze")
    assert third.context_ids == ("ferns", "maze", "punts")
    assert [turn.content for turn in second.history] == [first.question, "At 09:40."]
    assert not second.metadata.get("tool_calls")
    assert [each["name"] for each in third.metadata["tool_calls"]] == ["guide"]
    assert third.metadata["run_id"] == str(run)


@pytest.mark.skipif(
    "trigger" not in inspect.signature(SummarizationMiddleware).parameters,
    reason="this LangChain cannot summarise by the count of messages",
)
def test_turns_after_a_summary_are_held_against_the_passages_behind_it(handler):
    summary = "游客问过温泉：水温四十一度，十点关闭，还免费送浴袍。"
    shorten = SummarizationMiddleware(model(summary), trigger=("messages", 5), keep=("messages", 1))
    app = agent(look("温泉"), "四十一度。", "晚上十点。", "是露天的。", middleware=[shorten])
    state = talk(app, handler, "池水多热？", "几点关门？", "是露天的吗？")
    assert summary in state["messages"][0].text
    rows = samples(handler)
    assert [each.question for each in rows] == ["池水多热？", "几点关门？", "是露天的吗？"]
    for each in rows:
        assert list(each.contexts) == texts("温泉")
    assert [each.metadata["turn"] for each in rows] == [1, 2, 3]
    assert all(each.history and list(each.metadata["carried_over"]) == [0] for each in rows[1:])


def test_a_result_that_was_trimmed_away_is_no_context_and_turns_still_count(handler):
    @wrap_model_call
    def this_turn(request, proceed):
        start = max(at for at, each in enumerate(request.messages) if each.type == "human")
        return proceed(request.override(messages=request.messages[start:]))

    app = agent(look("maze"), "212.", look("punts"), "At Heron Steps.", middleware=[this_turn])
    talk(app, handler, "How many turnings?", "Where are the boats?")
    second = samples(handler)[1]
    assert (list(second.contexts), second.metadata["turn"]) == (texts("punts"), 2)


def test_parallel_calls_of_an_async_stream_give_contexts_in_the_order_shown(handler):
    @tool
    async def desk(topic: str) -> str:
        """询问前台。"""
        await asyncio.sleep(0.05 * (topic == "缆车"))
        return PAGES[topic].text

    async def read():
        async for _ in app.astream(said("怎么上山喝茶？"), on(handler), stream_mode="messages"):
            pass

    both = call("desk", topic="缆车") + call("desk", topic="茶室")
    app = agent(both, "坐缆车，茶室要预约。", tools=[desk])
    asyncio.run(read())
    sample = only(handler)
    assert (sample.answer, list(sample.contexts)) == ("坐缆车，茶室要预约。", texts("缆车茶室"))
    assert len(sample.metadata["tool_calls"]) == 2


RESULTS = {
    "strings": texts,
    "dicts": lambda query: [{"body": p.text, "price": p.price} for p in find(query).values()],
    "documents": documents,
    "blocks": lambda query: [{"type": "text", "text": text} for text in texts(query)],
    "json": lambda query: json.dumps([{"body": text} for text in texts(query)]),
    "envelope": lambda query: {"hits": [{"body": text} for text in texts(query)]},
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_list_from_any_tool_is_one_context_for_each_item(handler, kind):
    @tool
    def kiosk(query: str):
        """Asks the kiosk."""
        return RESULTS[kind](query)

    talk(agent(call("kiosk", query="punts 茶室"), "Five.", tools=[kiosk]), handler, "What is on?")
    assert_contexts(sample := only(handler), "punts 茶室")
    if kind in ("dicts", "documents"):
        assert "16 marks" in sample.contexts[0] and "二十六元" in sample.contexts[1]


def test_an_apis_record_grounds_the_answer_and_a_failed_call_does_not(handler):
    @tool
    def gauge(station: str) -> dict:
        """Reads a gauge."""
        if station != "weir":
            raise ToolException("No gauge stands there; try the weir.")
        return {"level_cm": 143, "trend": "falling", "warnings": ["slippery steps"]}

    gauge.handle_tool_error = True
    replies = call("gauge", station="mill"), call("gauge", station="weir"), "143 cm and falling."
    talk(agent(*replies, tools=[gauge]), handler, "How high is the river?")
    shown = "\n".join(only(handler).contexts)
    assert all(fact in shown for fact in ("level_cm", "143", "falling", "slippery")), shown
    assert "No gauge" not in shown


def test_a_call_that_was_malformed_or_refused_leaves_no_context(handler):
    @tool
    def book(room: str) -> str:
        """预订包间。"""
        return room

    replies = call("atlas") + call("guide", page=3), call("book", room="松"), look("茶室")
    guard = HumanInTheLoopMiddleware({"book": True})
    app = agent(*replies, "要提前一天预约。", tools=[GUIDE, book], middleware=[guard])
    talk(app, handler, "今天能去喝茶吗？")
    refusal = {"type": "reject", "message": "先别订，查一下规定。"}
    app.invoke(Command(resume={"decisions": [refusal]}), on(handler))
    assert list(only(handler).contexts) == texts("茶室")


def test_finding_nothing_is_a_row_and_not_looking_is_a_skip(handler):
    talk(agent(look("滑雪"), "没有查到。"), handler, "能滑雪吗？", thread="a")
    talk(agent("当然能，雪道有八条。"), handler, "能滑雪吗？", thread="b")
    assert (only(handler).answer, only(handler).contexts) == ("没有查到。", ())
    assert skip_codes(handler) == ["no_lookup"]
    about = handler.skipped[0].metadata
    assert (about["conversation_id"], about["turn"], bool(about["run_id"])) == ("b", 1, True)


def test_the_agents_notes_and_to_do_list_are_no_contexts(handler):
    notes = []

    @tool
    def jot(note: str) -> str:
        """Keeps a note."""
        notes.append(note)
        return f"Noted: {note}"

    @tool
    def reread() -> list:
        """Reads the notes."""
        return notes

    app = agent(
        call("write_todos", todos=[{"content": "Check the maze's tower", "status": "pending"}]),
        look("maze"),
        call("jot", note="The maze has a viewing tower at its centre."),
        call("reread"),
        "It has 212 turnings and a tower.",
        tools=[GUIDE, jot, reread],
        middleware=[TodoListMiddleware()],
    )
    talk(app, handler, "What is the maze like?")
    assert list(only(handler).contexts) == texts("maze")


def test_a_hand_off_message_is_no_context(handler):
    @tool
    def to_boatman(runtime: ToolRuntime) -> Command:
        """Hands the visitor over."""
        note = ToolMessage("The boatman takes it from here.", tool_call_id=runtime.tool_call_id)
        update = {"messages": [*runtime.state["messages"], note]}
        return Command(goto="boatman", update=update, graph=Command.PARENT)

    graph = StateGraph(MessagesState).add_edge(START, "porter")
    graph.add_node("porter", create_agent(model(call("to_boatman")), [to_boatman]))
    graph.add_node("boatman", create_agent(model(look("punts"), "Five people."), [GUIDE]))
    talk(graph.compile(), handler, "How many fit in a boat?")
    sample = only(handler)
    assert (sample.question, sample.answer) == ("How many fit in a boat?", "Five people.")
    assert list(sample.contexts) == texts("punts")


@pytest.mark.parametrize("role", ["assistant", "user"])
def test_a_supervisor_is_held_against_what_its_workers_read(handler, role):
    boss = model("交通", "餐饮", "缆车二十分钟一班，老人免票；茶室有古琴表演。")

    def supervise(state):
        reply = boss.invoke([("system", "选一位同事，或者作答。"), *state["messages"]])
        if reply.text in ("交通", "餐饮"):
            return Command(goto=reply.text)
        return {"messages": [reply]}

    def worker(page, report):
        inner = create_agent(model(look(page), report), [GUIDE])
        return lambda state: {"messages": [(role, inner.invoke(state)["messages"][-1].text)]}

    graph = StateGraph(MessagesState).add_node(supervise).add_edge(START, "supervise")
    graph.add_node("交通", worker("缆车", "缆车每二十分钟一班，老人免票。"))
    graph.add_node("餐饮", worker("茶室", "茶室有桂花乌龙，还有古琴表演。"))
    graph.add_edge("交通", "supervise").add_edge("餐饮", "supervise")
    talk(graph.compile(), handler, "带老人怎么玩？")
    sample = only(handler)
    assert (sample.question, sample.answer) == ("带老人怎么玩？", boss.replies[-1])
    assert (list(sample.contexts), sample.history) == (texts("缆车茶室"), ())


def test_map_reduce_is_held_against_the_pages_and_not_their_digests(handler):
    class State(TypedDict):
        question: str
        digests: Annotated[list, operator.add]
        answer: str

    def digest(page):
        reply = f"In short, {page.id} will cost nothing on Sundays."
        return {"digests": [model(reply).invoke(f"Shorten: {page.page_content}").text]}

    def combine(state):
        prompt = "\n".join([*state["digests"], state["question"]])
        return {"answer": model("Both are free on Sundays.").invoke(prompt).text}

    graph = StateGraph(State).add_sequence([digest, combine])
    graph.add_conditional_edges(
        START, lambda state: [Send("digest", each) for each in Pages().invoke(state["question"])]
    )
    graph.compile().invoke({"question": "Compare ferns and maze."}, on(handler))
    assert only(handler).answer == "Both are free on Sundays."
    assert list(only(handler).contexts) == texts("ferns maze")


@pytest.mark.parametrize(
    "layout",
    [
        '<page title="{title}" price="{price}">{text}</page>',
        "{text}\n（出处：{title}，票价{price}）",
        "| {title} | {text} | {price} |",
        '{{"title": "{title}", "price": "{price}", "text": "{text}"}}',
    ],
    ids=["tags", "trailing", "table", "json"],
)
def test_metadata_that_was_shown_belongs_to_its_own_context(handler, layout):
    def printed(found):
        return "\n".join(layout.format(text=d.page_content, **d.metadata) for d in found)

    lcel(model("九十八元和三十五元。"), Pages(), printed).invoke("温泉和缆车多少钱？", on(handler))
    assert_contexts(sample := only(handler), "温泉缆车")
    for context, name in zip(sample.contexts, ("温泉", "缆车"), strict=True):
        held = [value for page in PAGES.values() for value in page[1:] if value in context]
        assert held == [PAGES[name].title, PAGES[name].price], context


class Hire(BaseModel):
    """Where to hire a boat."""

    place: str
    seats: int


@pytest.mark.parametrize("way", ["tool", "provider", "chain"])
def test_structured_output_is_a_list_with_a_line_for_each_field(handler, way):
    fields, question = {"place": "Heron Steps", "seats": 5}, "Where are the punts?"
    if way == "chain":
        writer = model(call("Hire", **fields)).with_structured_output(Hire)
        (Pages() | (lambda found: f"{joined(found)}\n{question}") | writer).invoke(
            question, on(handler)
        )
    else:
        reply = call("Hire", **fields) if way == "tool" else json.dumps(fields)
        strategy = (ToolStrategy if way == "tool" else ProviderStrategy)(Hire)
        talk(agent(look("punts"), reply, response_format=strategy), handler, question)
    assert_fields(only(handler).answer, place="Heron Steps", seats="5")
    assert (only(handler).question, list(only(handler).contexts)) == (question, texts("punts"))


@pytest.mark.parametrize("way", ["middleware", "interrupt_before", "interrupt"])
def test_a_turn_that_pauses_is_one_row_once_it_is_resumed(handler, way):
    @tool("guide")
    def careful(query: str) -> list:
        """查阅指南。"""
        interrupt("可以查吗？")
        return texts(query)

    options, resume = {
        "middleware": (
            {"middleware": [HumanInTheLoopMiddleware({"guide": True})]},
            Command(resume={"decisions": [{"type": "approve"}]}),
        ),
        "interrupt_before": ({"interrupt_before": ["tools"]}, None),
        "interrupt": ({"tools": [careful]}, Command(resume="可以")),
    }[way]
    talk(app := agent(look("茶室"), "提前一天。", **options), handler, "要提前多久订位？")
    assert (samples(handler), skip_codes(handler)) == ([], ["paused"])
    app.invoke(resume, on(handler))
    sample = only(handler)
    assert (sample.question, sample.answer) == ("要提前多久订位？", "提前一天。")
    assert (list(sample.contexts), sample.history) == (texts("茶室"), ())
    assert sample.metadata["turn"] == 1
    assert [each["name"] for each in sample.metadata["tool_calls"]] == ["guide"]


def test_a_chain_that_returns_directly_is_held_against_its_passages(handler):
    @tool(return_direct=True)
    def expert(question: str) -> str:
        """Answers the visitor."""
        return lcel(model("At 09:40, with free tea."), Pages()).invoke(question)

    talk(agent(call("expert", question="ferns?"), tools=[expert]), handler, "When does it open?")
    sample = only(handler)
    assert (sample.question, sample.answer) == ("When does it open?", "At 09:40, with free tea.")
    assert list(sample.contexts) == texts("ferns")


def test_a_silent_search_is_skipped_with_the_remedy_and_the_remedy_works(handler):
    @dynamic_prompt
    def stuffed(request):
        found = documents("ferns maze")
        if telling:
            add_contexts(found)
        return f"You are the gardener. Use this:\n{found[1].page_content}"

    for telling in (False, True):
        app = agent("212.", tools=[], middleware=[stuffed])
        talk(app, handler, "How many turnings?", thread=str(telling))
    assert (list(only(handler).contexts), only(handler).context_ids) == (texts("maze"), ("maze",))
    assert "add_contexts" in handler.skipped[0].reason


def test_sampling_keeps_a_conversation_whole():
    with RagEvalCallbackHandler(metrics=[], sample_rate=0.5) as handler:
        for number in range(12):
            app = agent(look("maze"), "212.", "With an adult.")
            talk(app, handler, "How many turnings?", "And children?", thread=f"visit-{number}")
        kept = Counter(each.metadata["conversation_id"] for each in samples(handler))
    assert 0 < len(kept) < 12 and set(kept.values()) == {2}


def test_a_handler_that_was_used_can_be_pickled_and_still_only_captures(handler):
    talk(agent(look("maze"), "212."), handler, "How many turnings?")
    with pickle.loads(pickle.dumps(handler)) as copy:
        talk(agent(look("缆车"), "会停运。"), copy, "刮风呢？", thread="other")
        assert list(samples(copy)[-1].contexts) == texts("缆车")
        assert not copy.results[-1].scores


def test_evaluate_chain_gives_each_conversation_a_thread_and_resumes(tmp_path):
    seen = []

    @tool
    def guide(query: str, runtime: ToolRuntime) -> list:
        """Reads the guide."""
        seen.append(runtime.config["configurable"]["tenant"])
        return texts(query)

    llm = model(look("maze"), "212.", "With an adult.", look("缆车"), "会停运。", "Yes, a zoo.")
    app = create_agent(llm, [guide], checkpointer=InMemorySaver())
    questions = [["How many turnings?", "And children?"], "刮风时缆车开吗？", "Any animals?"]
    options = {"config": {"configurable": {"tenant": "east"}}, "out": tmp_path / "run.jsonl"}
    for _ in range(2):
        result = evaluate_chain(app, questions, ["faithfulness"], llm=ScriptedJudge(), **options)
        rows = [row.sample for row in result.rows]
        assert [list(each.contexts) for each in rows] == [texts("maze")] * 2 + [texts("缆车"), []]
        assert [len(each.history) for each in rows] == [0, 2, 0, 0]
        assert (rows[3].answer, len(llm.prompts), seen) == ("Yes, a zoo.", 6, ["east"] * 2)
    threads = [each.metadata.get("conversation_id") for each in rows]
    assert threads[0] == threads[1] != threads[2]
    assert "turnings" not in llm.prompts[-1]
