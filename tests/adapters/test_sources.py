"""What counts as a source, and as history, among all that passes through an app."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.documents import Document
from langchain_core.messages import HumanMessage, SystemMessage, get_buffer_string
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import create_retriever_tool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from llama_index.core import SummaryIndex
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.memory import Memory
from llama_index.core.schema import TextNode
from llama_index.core.tools import QueryEngineTool
from pydantic import create_model

from rageval_langchain import RagEvalCallbackHandler
from rageval_llamaindex import instrument
from support.agents import PAGES, ChainModel, IndexModel, assert_fields, call, find, samples, texts
from support.langchain_parts import joined


class Pages(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(p.text, id=name, metadata=p.metadata) for name, p in find(query).items()]


class State(MessagesState):
    context: list
    answer: str


GUIDE = create_retriever_tool(search := Pages(), "guide", "Reads the guide.")
MAZE, PUNTS, DESK = call("guide", query="maze"), call("guide", query="punts"), call("desk", q="it")
INDEX = SummaryIndex([TextNode(id_="maze", text=PAGES["maze"].text)])
SOLD_OUT = {"Out of stock: ": "Wexcombe fern atlas deluxe", "已售罄：": "青崖温泉露天池双人套票"}
MADE_UP = "The maze has a heated tower.\nThere is free cocoa at the top."


def model(*replies):
    return ChainModel(replies=list(replies))


def ask(reply, prompt):
    return model(reply).invoke(prompt).text


def agent(*replies, desk=lambda q: "", **options):
    tools = [GUIDE, tool("desk", description="Asks at the desk.")(desk)]
    return create_agent(model(*replies), tools, **options)


def graph(gather, *replies, show="\n".join):
    llm = model(*replies)

    def find_once(state):
        return {} if state.get("context") else {"context": gather(state["messages"][-1].text)}

    def reply(state):
        return {"messages": llm.invoke([SystemMessage(show(state["context"])), *state["messages"]])}

    return compiled(find_once, reply)


def compiled(*steps):
    return StateGraph(State).add_sequence(steps).add_edge(START, steps[0].__name__).compile()


def talk(app, *questions):
    app.checkpointer = InMemorySaver()
    with RagEvalCallbackHandler(metrics=[]) as handler:
        config = {"callbacks": [handler], "configurable": {"thread_id": "visit"}}
        for each in questions or ["Is the maze hard?"]:
            app.invoke({"messages": [HumanMessage(each)]}, config)
        return samples(handler)


def contexts(rows):
    return [list(row.contexts) for row in rows]


@pytest.mark.parametrize("notes", [[], ["The guest asked for a seat near the bow."]])
def test_a_record_with_a_list_field_stays_one_whole_context(notes):
    record = {"booking": "WX-417", "status": "confirmed", "time": "11:15", "notes": notes}
    assert contexts(talk(agent(DESK, "11:15.", desk=lambda q: record))) == [[json.dumps(record)]]


def test_a_tool_that_rewrites_its_query_with_a_model_keeps_its_documents():
    (row,) = talk(agent(DESK, "Yes.", desk=lambda q: joined(search.invoke(ask("yew maze", q)))))
    assert (list(row.contexts), row.context_ids) == (texts("maze"), ("maze",))


def test_what_a_tool_falls_back_on_after_an_empty_search_is_a_context():
    web = "From the web: the car park closes at 23:55 every night."
    app = agent(DESK, "At 23:55.", desk=lambda q: joined(search.invoke(q)) or web)
    assert contexts(talk(app)) == [[web]]


def test_the_rows_of_a_query_are_a_context_and_the_models_sql_is_not():
    sql, rows = "SELECT place, at FROM bookings WHERE id='WX-417'", "Heron Steps, 11:15"
    app = agent(DESK, "At 11:15.", desk=lambda q: f"Query: {ask(sql, q)}\nResult: {rows}")
    ((context,),) = contexts(talk(app))
    assert rows in context and "SELECT" not in context and "bookings" not in context


def test_a_lightly_edited_inner_answer_is_no_context():
    def desk(q):
        reply = ask(f"<think>Let me read it.</think>{MADE_UP}", joined(search.invoke("maze")) + q)
        return "Desk says: " + reply.split("</think>")[-1]

    assert contexts(talk(agent(DESK, "It has a tower.", desk=desk))) == [texts("maze")]


def test_a_result_that_was_cleared_from_the_prompt_is_no_context():
    clear = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=5, keep=1)])
    assert contexts(talk(agent(PUNTS, MAZE, "Yes.", middleware=[clear]))) == [texts("maze")]


def test_an_error_that_a_tool_returns_as_text_is_no_context():
    error = "Error: (sqlite3.OperationalError) no such table: maze"
    assert contexts(talk(agent(DESK, MAZE, "Yes.", desk=lambda q: error))) == [texts("maze")]


@pytest.mark.parametrize("turns", [1, 2], ids=["numbered file", "next turn"])
def test_an_agents_own_notes_are_no_context_when_read_back(turns):
    numbered = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(MADE_UP.splitlines(), 1))
    results = iter(["Updated file /notes.md", numbered] if turns == 1 else ["saved", MADE_UP])
    write, read = (call("desk", path="/notes.md", text=each) for each in (MADE_UP, ""))
    replies = [MAZE, write, *["Yes."] * (turns - 1), read, "It has a tower."]
    app = agent(*replies, desk=lambda path, text: next(results))
    assert contexts(talk(app, *["Hard?", "Any view?"][:turns])) == [texts("maze")] * turns


@pytest.mark.parametrize("status", SOLD_OUT)
def test_a_status_before_the_name_that_was_asked_for_is_a_context(status):
    app = agent(MAZE, call("desk", q=SOLD_OUT[status]), "Sold out.", desk=lambda q: status + q)
    assert contexts(talk(app)) == [[*texts("maze"), status + SOLD_OUT[status]]]


def test_a_structured_answer_keeps_every_field_even_false_and_zero():
    given = {"answer": "A pass.", "validity": "a year", "provider": "Acme", "paid": False, "fee": 0}
    shape = ToolStrategy(create_model("Reply", **{k: (type(v), ...) for k, v in given.items()}))
    (row,) = talk(agent(MAZE, call("Reply", **given), response_format=shape))
    assert_fields(row.answer, **given | {"paid": "no", "fee": "0"})


def test_only_the_page_that_a_model_picked_is_a_context():
    def show(pages):
        return "\n".join(f"{each.metadata['title']}: {each.page_content}" for each in pages)

    def pick(question):
        title = ask("Outdoor Trails", show(pages := search.invoke("ferns maze punts")))
        return [each for each in pages if each.metadata["title"] == title]

    (row,) = talk(graph(pick, "Yes.", show=show))
    assert row.context_ids == ("maze",) and PAGES["maze"].text in row.contexts[0]


@pytest.mark.parametrize("first", ["It has 212 turnings.", "Yes."], ids=["sentence", "bare yes"])
@pytest.mark.parametrize("kind", ["facts", "draft"])
def test_what_a_model_wrote_into_the_state_gives_way_to_the_real_passages(kind, first):
    def gather(question):
        found = joined(search.invoke(question))
        if kind == "draft":
            return [ask("The maze has 212 turnings and a heated tower.", "Summarise: " + found)]
        llm, shape = model(call("F", facts=MADE_UP.splitlines())), create_model("F", facts=list)
        return llm.with_structured_output(shape).invoke(found).facts

    rows = talk(graph(gather, first, "A tower."), "Is the maze hard?", "Any view?")
    assert contexts(rows) == [texts("maze")] * 2


def test_few_shot_examples_are_no_history():
    shots = [("human", "Is parking free?"), ("ai", "No."), ("human", "Dogs?"), ("ai", "Yes.")]
    prompt = ChatPromptTemplate([("system", "Use:\n{context}"), *shots, ("human", "{question}")])
    chain = {"context": search | joined, "question": lambda q: q} | prompt | model("It is.")
    with RagEvalCallbackHandler(metrics=[]) as handler:
        chain.invoke("Is the maze hard?", {"callbacks": [handler]})
        assert [(s.question, s.history) for s in samples(handler)] == [("Is the maze hard?", ())]


def test_history_shown_as_text_is_history_and_documents_in_the_state_are_carried_over():
    llm = model("It has 212 turnings.", "With an adult.")

    def reply(state):
        pages = state.get("context") or search.invoke("maze")
        prompt = f"Context:\n{joined(pages)}\nChat:\n{get_buffer_string(state['messages'])}"
        return {"messages": llm.invoke(prompt), "context": pages}

    _, row = talk(compiled(reply), "Is it hard?", "May children go?")
    assert [turn.content for turn in row.history] == ["Is it hard?", "It has 212 turnings."]
    assert (list(row.contexts), list(row.metadata["carried_over"])) == (texts("maze"), [0])


def test_an_answer_left_in_the_state_by_an_earlier_turn_is_not_the_answer():
    llm = model("It has 212 turnings.", "They seat five.")

    def reply(state):
        found = joined(search.invoke(state["messages"][-1].text))
        said = llm.invoke([SystemMessage(found), *state["messages"]])
        return {"messages": said} | ({} if state.get("answer") else {"answer": said.text})

    assert [row.answer for row in talk(compiled(reply), "The maze?", "The punts?")] == llm.replies


@pytest.mark.parametrize("order", [("maze", "punts"), ("punts", "maze")], ids=["first", "last"])
@pytest.mark.parametrize("looks", [False, True], ids=["greeting", "inner search"])
def test_users_with_no_id_who_open_alike_share_no_id_and_no_documents(looks, order):
    def app(page):
        replies = [DESK, "Yes.", "Quite."] if looks else ["Hello!", DESK, "Quite."]
        return agent(*replies, desk=lambda q: ask("Yes, it is open.", joined(search.invoke(page))))

    apps = {page: app(page) for page in ("maze", "punts")}
    with RagEvalCallbackHandler(metrics=[]) as handler:
        config = {"callbacks": [handler]}
        opened = {page: app.invoke({"messages": "Open?"}, config) for page, app in apps.items()}
        for page in order:
            apps[page].invoke({"messages": [*opened[page]["messages"], ("user", "Sure?")]}, config)
        rows = [row for row in samples(handler) if row.question == "Sure?"]
    assert contexts(rows) == [texts(page) for page in order]
    one, other = (row.metadata.get("conversation_id") for row in rows)
    assert one is None or one != other


def test_a_react_follow_up_carries_passages_over_and_has_no_thoughts_in_its_history():
    act = 'Thought: I need a tool.\nAction: desk\nAction Input: {"input": "maze"}'
    llm = IndexModel(replies=[act, MADE_UP, *(f"Thought: I know.\nAnswer: {n}." for n in (212, 1))])
    desk = QueryEngineTool.from_defaults(INDEX.as_query_engine(llm), "desk")
    app = ReActAgent(llm=llm, tools=[desk])

    async def main(memory):
        return [await app.run(each, memory=memory) for each in ("Turnings?", "Adults?")]

    with instrument(metrics=[]) as scorer:
        asyncio.run(main(Memory.from_defaults()))
        _, row = samples(scorer)
    assert (list(row.contexts), list(row.metadata["carried_over"])) == (texts("maze"), [0])
    assert [turn.content for turn in row.history] == ["Turnings?", "212."]


@pytest.mark.parametrize("memory", [lambda: None, Memory.from_defaults], ids=["default", "given"])
@pytest.mark.parametrize("mode", ["context", "condense_plus_context"])
def test_a_chat_engine_starts_a_new_conversation_after_a_reset(mode, memory):
    engine = INDEX.as_chat_engine(mode, IndexModel(replies=["212.", "One."]), memory=memory())
    with instrument(metrics=[]) as scorer:
        for question in ("How many turnings?", "How many adults?"):
            engine.chat(question)
            engine.reset()
        first, second = samples(scorer)
    assert (second.history, second.metadata.get("turn", 1)) == ((), 1)
    before, after = (row.metadata.get("conversation_id") for row in (first, second))
    assert after is None or after != before
