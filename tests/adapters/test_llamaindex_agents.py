"""Agents and conversations on LlamaIndex, captured as a user would."""

import asyncio
import json
from collections import Counter

import pytest
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.memory import ChatMemoryBuffer, ChatSummaryMemoryBuffer, Memory
from llama_index.core.query_engine import RetrieverQueryEngine, SubQuestionQueryEngine
from llama_index.core.question_gen import LLMQuestionGenerator
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.core.tools import FunctionTool, QueryEngineTool, RetrieverTool
from llama_index.core.workflow import (
    Context,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    Workflow,
    step,
)
from pydantic import BaseModel
from workflows.context.serializers import PickleSerializer

from rageval.online import add_contexts
from rageval.testing import ScriptedJudge
from rageval_llamaindex import FaithfulnessEvaluator, evaluate_engine, instrument
from support.agents import (
    PAGES,
    IndexModel,
    assert_contexts,
    assert_fields,
    call,
    find,
    only,
    samples,
    skip_codes,
    texts,
)


def nodes(query, **options):
    options["excluded_llm_metadata_keys"] = ["internal"]
    found = [
        TextNode(id_=name, text=page.text, metadata=page.metadata, **options)
        for name, page in find(query).items()
    ]
    return [NodeWithScore(node=each, score=0.5) for each in found]


class Pages(BaseRetriever):
    def __init__(self, **options):
        super().__init__()
        self.options = options

    def _retrieve(self, query_bundle):
        return nodes(query_bundle.query_str, **self.options)


GUIDE = RetrieverTool.from_defaults(Pages(), name="guide", description="Reads the guide.")


def look(query):
    return call("guide", input=query)


def model(*replies):
    return IndexModel(replies=list(replies))


def agent(*replies, tools=(GUIDE,), **options):
    return FunctionAgent(llm=model(*replies), tools=list(tools), **options)


def engine(*replies, **options):
    return RetrieverQueryEngine.from_args(Pages(), llm=model(*replies), **options)


def expert(inner, **options):
    return QueryEngineTool.from_defaults(inner, "guide", "Answers visitors.", **options)


def talk(app, *questions, **options):
    async def main():
        return [await app.run(user_msg=each, **options) for each in questions][-1]

    return asyncio.run(main())


@pytest.fixture
def scorer():
    with instrument(metrics=[]) as scorer:
        yield scorer


@pytest.mark.parametrize("keeper", ["memory", "ctx"])
def test_a_follow_up_keeps_what_was_carried_over_apart_from_what_it_retrieved(scorer, keeper):
    app = agent(look("温泉缆车"), "四十一度。", "二十分钟一班。", look("茶室"), "有桂花乌龙。")
    kept = Memory.from_defaults(session_id="visit")
    if keeper == "ctx":
        # With the default serializer, LlamaIndex can lose the memory between runs.
        kept = Context(app, serializer=PickleSerializer())
    talk(app, "池水多热？", "多久一班车？", "有什么喝的？", **{keeper: kept})
    assert "四十一度" in app.llm.prompts[-1]
    first, second, third = rows = samples(scorer)
    (conversation,) = {each.metadata["conversation_id"] for each in rows}
    assert conversation and (keeper == "ctx" or conversation == "visit")
    assert [each.metadata["turn"] for each in rows] == [1, 2, 3]
    assert [list(each.metadata.get("carried_over", ())) for each in rows] == [[], [0, 1], [0, 1]]
    assert (second.context_ids, third.context_ids) == (("温泉", "缆车"), ("温泉", "缆车", "茶室"))
    assert [turn.content for turn in second.history] == [first.question, "四十一度。"]
    assert [each["name"] for each in third.metadata["tool_calls"]] == ["guide"]
    assert len({each.metadata["run_id"] for each in rows}) == 3


def test_a_follow_up_on_nested_engines_is_held_against_the_innermost_passages(scorer):
    inner = agent(
        look("茶室"), "有桂花乌龙，还送点心。", tools=[expert(engine("乌龙，也有点心。"))]
    )

    async def waiter(task: str) -> str:
        """询问服务员。"""
        return str(await inner.run(user_msg=task))

    app = agent(call("waiter", task="查一下茶单。"), "桂花乌龙。", "送点心。", tools=[waiter])
    talk(app, "山上有什么茶？", "有吃的吗？", memory=Memory.from_defaults())
    rows = samples(scorer)
    assert [each.question for each in rows] == ["山上有什么茶？", "有吃的吗？"]
    for each in rows:
        assert_contexts(each, "茶室")
        assert "点心" not in each.contexts[0]


def test_a_summary_of_the_memory_is_no_context(scorer):
    memory = ChatSummaryMemoryBuffer.from_defaults(
        llm=model("They spoke of a maze with a tower."), token_limit=12, tokenizer_fn=str.split
    )
    llm = model("It has 212 turnings, which is more than any other for miles around.", "Five.")
    chat = ContextChatEngine.from_defaults(Pages(), llm=llm, memory=memory)
    chat.chat("How big is the maze?")
    chat.chat("Who fits in the punts?")
    assert "with a tower" in llm.prompts[-1]
    first, second = samples(scorer)
    assert (second.question, second.metadata["turn"]) == ("Who fits in the punts?", 2)
    assert [each.content for each in second.history] == [first.question, first.answer]
    assert second.metadata["conversation_id"] == first.metadata["conversation_id"]
    assert PAGES["punts"].text in str(second.contexts) and "tower" not in str(second.contexts)


def test_a_result_that_was_trimmed_away_is_no_context_and_turns_still_count(scorer):
    memory = ChatMemoryBuffer.from_defaults(token_limit=30, tokenizer_fn=str.split)
    app = agent(look("ferns maze"), "At 09:40.", look("punts"), "At Heron Steps.")
    talk(app, "When does it open?", "Where are the boats?", memory=memory)
    assert "Wexcombe" not in app.llm.prompts[-1]
    assert_contexts(second := samples(scorer)[1], "punts")
    assert second.metadata["turn"] == 2


RESULTS = {
    "strings": texts,
    "dicts": lambda query: [{"body": p.text, "price": p.price} for p in find(query).values()],
    "nodes": lambda query: [each.node for each in nodes(query)],
    "json": lambda query: json.dumps([{"body": text} for text in texts(query)]),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_list_from_any_tool_is_one_context_for_each_item(scorer, kind):
    def kiosk(query: str):
        """Asks the kiosk."""
        return RESULTS[kind](query)

    talk(agent(call("kiosk", query="maze 温泉"), "A maze.", tools=[kiosk]), "What is there?")
    assert_contexts(sample := only(scorer), "maze 温泉")
    assert kind != "dicts" or "九十八元" in sample.contexts[1]


def test_of_parallel_calls_a_record_counts_but_no_failure_or_note(scorer):
    def queue() -> dict:
        """查询排队情况。"""
        return {"等候人数": 47, "状态": "正常运行"}

    def weather() -> str:
        """查询天气。"""
        raise TimeoutError("气象站没有应答")

    def jot(note: str) -> str:
        """记笔记。"""
        return f"已记下：{note}"

    calls = call("queue") + call("weather") + call("jot", note="山顶今天多半有云海可看")
    talk(agent(calls, "有47人在等。", tools=[queue, weather, jot]), "要排多久？")
    assert_contexts(sample := only(scorer), "", "47")
    assert "正常运行" in sample.contexts[0]
    assert {each["name"] for each in sample.metadata["tool_calls"]} == {"queue", "weather", "jot"}


@pytest.mark.parametrize(
    "ask",
    [
        lambda question: engine("None.").query(question),
        lambda question: talk(agent(look("zebras"), "None."), question),
        lambda question: talk(agent(look("zebras"), "None.", tools=[expert(engine())]), question),
        lambda question: ContextChatEngine.from_defaults(Pages(), llm=model("No.")).chat(question),
    ],
    ids=["engine", "agent", "inner_engine", "chat"],
)
def test_finding_nothing_is_a_row_with_no_contexts(scorer, ask):
    answer = str(ask("Any zebras?"))
    sample = only(scorer)
    assert (sample.question, sample.answer, sample.contexts) == ("Any zebras?", answer, ())


def test_the_complaint_about_a_tool_that_does_not_exist_is_no_context(scorer):
    talk(agent(call("atlas", input="温泉"), look("温泉"), "晚上十点。"), "露天池几点关门？")
    assert_contexts(only(scorer), "温泉")


def test_an_answer_without_looking_is_counted_under_its_own_code(scorer):
    talk(agent("当然能，雪道有八条。"), "能滑雪吗？", memory=Memory.from_defaults(session_id="b"))
    assert (samples(scorer), skip_codes(scorer)) == ([], ["no_lookup"])
    about = scorer.skipped[0].metadata
    assert (about["conversation_id"], about["turn"]) == ("b", 1)


def test_a_hand_off_message_is_no_context(scorer):
    handoff = call("handoff", to_agent="boatman", reason="Boats are free for gardeners.")
    porter = agent(look("ferns"), handoff, name="porter", description="Greets.")
    boatman = agent(look("punts"), "Five people.", name="boatman", description="Rows.")
    talk(AgentWorkflow([porter, boatman], root_agent="porter"), "How many fit in a boat?")
    assert_contexts(sample := only(scorer), "ferns punts")
    assert (sample.question, sample.answer) == ("How many fit in a boat?", "Five people.")


def test_sub_questions_are_held_against_the_passages_behind_their_answers(scorer):
    plan = [{"sub_question": each, "tool_name": "guide"} for each in ("温泉多热？", "缆车几班？")]
    SubQuestionQueryEngine.from_defaults(
        [expert(engine("四十一度，能治失眠。", "二十分钟一班，老人免票。"))],
        llm=model("温泉能治失眠，缆车老人免票。"),
        question_gen=LLMQuestionGenerator.from_defaults(model(json.dumps({"items": plan}))),
        use_async=False,
        verbose=False,
    ).query("适合老人去吗？")
    assert_contexts(sample := only(scorer), "温泉缆车")
    assert (sample.question, sample.answer) == ("适合老人去吗？", "温泉能治失眠，缆车老人免票。")


@pytest.mark.parametrize("mode", ["refine", "accumulate", "tree_summarize"])
def test_an_answer_made_in_several_calls_is_held_against_every_page(scorer, mode):
    llm = IndexModel(replies=[f"Draft {number}: entry is free." for number in range(9)], window=340)
    template = PromptTemplate("{context_str}\n{query_str}")
    app = RetrieverQueryEngine.from_args(
        Pages(),
        llm=llm if mode == "tree_summarize" else (llm := model(*llm.replies)),
        response_mode=mode,
        summary_template=template,
    )
    answer = str(app.query("Compare ferns, maze and punts."))
    assert len(llm.prompts) > 1
    assert_contexts(sample := only(scorer), "ferns maze punts")
    assert sample.answer == answer and "Draft" not in str(sample.contexts)


def test_a_react_agents_thoughts_and_inner_answers_are_no_contexts(scorer):
    llm = model(
        'Thought: It may have a tower.\nAction: guide\nAction Input: {"input": "maze"}',
        "Thought: I can answer.\nAnswer: It has 212 turnings and a fountain.",
    )
    tools = [expert(engine("There are 212 turnings round a fountain."))]
    talk(ReActAgent(llm=llm, tools=tools), "Is it hard?")
    assert_contexts(sample := only(scorer), "maze")
    assert (sample.question, sample.history) == ("Is it hard?", ())
    assert sample.answer == "It has 212 turnings and a fountain."
    assert [each["name"] for each in sample.metadata["tool_calls"]] == ["guide"]


@pytest.mark.parametrize(
    "layout",
    [{}, {"text_template": "{content}\n（{metadata_str}）", "metadata_template": "{key}={value}"}],
    ids=["leading", "trailing"],
)
def test_metadata_that_was_shown_belongs_to_its_own_context(scorer, layout):
    app = RetrieverQueryEngine.from_args(Pages(**layout), llm=model("二十六元和三十五元。"))
    app.query("茶室和缆车多少钱？")
    assert_contexts(sample := only(scorer), "茶室缆车")
    for context, name in zip(sample.contexts, ("茶室", "缆车"), strict=True):
        held = [value for page in PAGES.values() for value in page[1:] if value in context]
        assert held == [PAGES[name].title, PAGES[name].price], context


class Hire(BaseModel):
    """Where to hire a boat."""

    place: str
    seats: int


@pytest.mark.parametrize("way", ["engine", "agent"])
def test_structured_output_is_a_list_with_a_line_for_each_field(scorer, way):
    filled, question = call("Hire", place="Heron Steps", seats=5), "Where are the punts?"
    if way == "engine":
        assert engine(filled, output_cls=Hire).query(question).response.seats == 5
    else:
        app = agent(look("punts"), "At Heron Steps, for five.", filled, output_cls=Hire)
        assert talk(app, question).structured_response["seats"] == 5
    assert_contexts(sample := only(scorer), "punts")
    assert sample.question == question
    assert_fields(sample.answer, place="Heron Steps", seats="5")


def test_an_engine_that_returns_directly_is_held_against_its_passages(scorer):
    tools = [expert(engine("At 09:40, with free tea."), return_direct=True)]
    talk(agent(look("ferns"), tools=tools, streaming=False), "When does it open?")
    assert_contexts(sample := only(scorer), "ferns")
    assert (sample.question, sample.answer) == ("When does it open?", "At 09:40, with free tea.")


def test_a_streamed_turn_that_waits_for_a_person_is_one_row(scorer):
    async def careful(ctx: Context, query: str) -> list:
        """查阅指南。"""
        asking = InputRequiredEvent(prefix="可以查吗？")
        await ctx.wait_for_event(HumanResponseEvent, waiter_id="ask", waiter_event=asking)
        return texts(query)

    tools = [FunctionTool.from_defaults(async_fn=careful)]
    app = agent(call("careful", query="茶室"), "提前一天。", tools=tools)

    async def main():
        run = app.run(user_msg="何时订？")
        async for event in run.stream_events():
            if isinstance(event, InputRequiredEvent):
                run.ctx.send_event(HumanResponseEvent(response="可以"))
        await run

    asyncio.run(main())
    if texts("茶室")[0] not in app.llm.prompts[-1]:
        pytest.skip("this LlamaIndex takes the wait for the tool's error, and never resumes")
    assert_contexts(sample := only(scorer), "茶室")
    assert (sample.question, sample.answer) == ("何时订？", "提前一天。")
    assert len(sample.metadata["tool_calls"]) == 1


def test_a_silent_search_is_skipped_with_the_remedy_and_the_remedy_works(scorer):
    class Gardener(Workflow):
        @step
        async def answer(self, event: StartEvent) -> StopEvent:
            found = nodes("ferns maze")
            if event.telling:
                add_contexts(found)
            reply = await model("212.").acomplete(f"{found[1].text}\n{event.user_msg}")
            return StopEvent(result=reply.text)

    for telling in (False, True):
        talk(Gardener(), "How many turnings?", telling=telling)
    assert (list(only(scorer).contexts), only(scorer).context_ids) == (texts("maze"), ("maze",))
    assert "add_contexts" in scorer.skipped[0].reason


def test_sampling_keeps_a_conversation_whole():
    with instrument(metrics=[], sample_rate=0.5) as scorer:
        for number in range(12):
            memory = Memory.from_defaults(session_id=f"visit-{number}")
            talk(agent(look("maze"), "212.", "No."), "How big?", "Alone?", memory=memory)
        kept = Counter(each.metadata["conversation_id"] for each in samples(scorer))
    assert 0 < len(kept) < 12 and set(kept.values()) == {2}


def test_an_evaluator_holds_an_agents_output_against_the_passages():
    tools = [expert(engine("Five, and a picnic is included."))]
    output = talk(agent(look("punts"), "A picnic is included.", tools=tools), "Any food?")
    found = FaithfulnessEvaluator(ScriptedJudge(["picnic"])).evaluate_response("Any food?", output)
    assert (found.score, found.response) == (0, "A picnic is included.")
    assert_contexts(found, "punts")
    assert "16 marks" in found.contexts[0] and "rotten" not in found.contexts[0]


def test_evaluate_engine_gives_each_conversation_a_memory_and_resumes(tmp_path):
    app = agent(look("maze"), "212.", "With an adult.", look("缆车"), "会停运。", "Yes, a zoo.")
    questions = [["How many turnings?", "And children?"], "刮风时缆车开吗？", "Any animals?"]
    options = {"config": {"max_iterations": 5}, "out": tmp_path / "run.jsonl"}
    for _ in range(2):
        result = evaluate_engine(app, questions, ["faithfulness"], llm=ScriptedJudge(), **options)
        rows = [row.sample for row in result.rows]
        for sample, query in zip(rows, ("maze", "maze", "缆车", ""), strict=True):
            assert_contexts(sample, query)
        assert [len(each.history) for each in rows] == [0, 2, 0, 0]
        assert (rows[3].answer, len(app.llm.prompts)) == ("Yes, a zoo.", 6)
    threads = [each.metadata.get("conversation_id") for each in rows]
    assert threads[0] == threads[1] != threads[2]
    assert "turnings" not in app.llm.prompts[-1]
