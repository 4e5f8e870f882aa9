"""Shapes of LangChain app. Each runs once with the given config, and says what to expect."""

import asyncio
from dataclasses import dataclass
from operator import itemgetter
from typing import TypedDict

from langchain.agents import create_agent
from langchain_classic.chains import (
    ConversationalRetrievalChain,
    RetrievalQA,
    create_history_aware_retriever,
    create_retrieval_chain,
)
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_classic.retrievers import (
    ContextualCompressionRetriever,
    EnsembleRetriever,
    MultiQueryRetriever,
)
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.tools import create_retriever_tool, tool
from langgraph.graph import START, StateGraph

from support.corpus import ANSWER, CRATES, DOCUMENTS, QUESTION, Expected
from support.langchain_parts import PROMPT, Model, PlainModel, Shelf, joined, lcel

SHAPES = {}


def shape(function):
    SHAPES[function.__name__] = function
    return function


def through(retriever, config, prepare=joined):
    lcel(model := Model(), retriever, prepare).invoke(QUESTION, config)
    return [Expected(model.prompts[-1])]


@shape
def invoke(config):
    return through(Shelf(), config)


@shape
def ainvoke(config):
    asyncio.run(lcel(model := Model()).ainvoke(QUESTION, config))
    return [Expected(model.prompts[-1])]


@shape
def stream(config):
    model = Model(replies=["周三闭馆。"])
    answer = "".join(lcel(model, Shelf(found=DOCUMENTS[3:])).stream("哪天闭馆？", config))
    return [Expected(model.prompts[-1], "哪天闭馆？", answer)]


@shape
def astream(config):
    async def read():
        return "".join([piece async for piece in lcel(model).astream(QUESTION, config)])

    model = Model()
    answer = asyncio.run(read())
    return [Expected(model.prompts[-1], answer=answer)]


def several(run):
    found = {f"What is in crate {n}?": CRATES[n : n + 2] for n in range(4)}
    model = Model(replies=[lambda question: f"Lanterns, if you ask: {question}"])
    answers = run(lcel(model, Shelf(found=found)), list(found))
    return [
        Expected(next(p for p in model.prompts if question in p), question, answer)
        for question, answer in zip(found, answers, strict=True)
    ]


@shape
def batch(config):
    return several(lambda chain, questions: chain.batch(questions, config))


@shape
def abatch(config):
    return several(lambda chain, questions: asyncio.run(chain.abatch(questions, config)))


@shape
def with_config(config):
    lcel(model := Model()).with_config(config).invoke(QUESTION)
    return [Expected(model.prompts[-1])]


@shape
def plain_llm(config):
    lcel(model := PlainModel()).invoke(QUESTION, config)
    return [Expected(model.prompts[-1])]


@shape
def seventy_documents(config):
    return through(Shelf(found=CRATES), config)


@shape
def cut_and_reordered_by_a_function(config):
    return through(Shelf(found=DOCUMENTS), config, lambda found: joined([found[4], found[0]]))


@shape
def retrieval_qa(config):
    chain = RetrievalQA.from_chain_type(model := Model(), retriever=Shelf())
    chain.invoke({"query": QUESTION}, config)
    return [Expected(model.prompts[-1])]


@shape
def refine(config):
    model = Model(replies=["Perhaps in 1902.", ANSWER])
    RetrievalQA.from_chain_type(model, "refine", retriever=Shelf()).invoke(QUESTION, config)
    return [Expected("\n".join(model.prompts))]


def follow_up(model):
    history = [("user", QUESTION), ("assistant", ANSWER)]
    return [
        Expected(model.prompts[-1], "How tall is it?", model.replies[1], history, model.replies[0])
    ]


@shape
def retrieval_chain_with_history(config):
    model = Model(replies=["How tall is the Orrin tower?", "It stands 58 metres high."])
    turns = [MessagesPlaceholder("chat_history"), ("user", "{input}")]
    retriever = create_history_aware_retriever(model, Shelf(), ChatPromptTemplate(turns))
    write = create_stuff_documents_chain(
        model, ChatPromptTemplate([("system", "{context}"), *turns])
    )
    given = {
        "input": "How tall is it?",
        "chat_history": [HumanMessage(QUESTION), AIMessage(ANSWER)],
    }
    create_retrieval_chain(retriever, write).invoke(given, config)
    return follow_up(model)


@shape
def conversational_retrieval(config):
    model = Model(replies=["How tall is the Orrin tower?", "It stands 58 metres high."])
    given = {"question": "How tall is it?", "chat_history": [(QUESTION, ANSWER)]}
    ConversationalRetrievalChain.from_llm(model, Shelf()).invoke(given, config)
    return follow_up(model)


@shape
def reranking(config):
    class LastTwo(BaseDocumentCompressor):
        def compress_documents(self, documents, query, callbacks=None):
            return documents[:-3:-1]

    base = Shelf(found=DOCUMENTS)
    return through(
        ContextualCompressionRetriever(base_compressor=LastTwo(), base_retriever=base), config
    )


@shape
def ensemble(config):
    return through(EnsembleRetriever(retrievers=[Shelf(), Shelf(found=DOCUMENTS[1:3])]), config)


@shape
def multi_query(config):
    writer = Model(replies=["tower age\ntram fare"])
    shelf = Shelf(found={"tram fare": DOCUMENTS[2:3]})
    return through(MultiQueryRetriever.from_llm(shelf, writer), config)


class State(TypedDict, total=False):
    question: str
    documents: list
    generation: str
    grade: str


def write_node(model):
    def write(state):
        given = {"context": joined(state["documents"]), "question": state["question"]}
        return {"generation": (PROMPT | model).invoke(given).text}

    return write


@shape
def graph_with_documents_in_state_and_a_grader(config):
    def fetch(state):
        return {"documents": [Document(text) for text in DOCUMENTS[:3]]}

    def grade(state):
        asked = f"Is '{state['generation']}' grounded in {state['documents'][0].page_content}?"
        return {"grade": Model(replies=["yes"]).invoke(asked).text}

    graph = StateGraph(State).add_sequence([fetch, write_node(model := Model()), grade])
    graph.add_edge(START, "fetch").compile().invoke({"question": QUESTION}, config)
    return [Expected(model.prompts[-1])]


@shape
def graph_that_grades_each_document_first(config):
    def fetch(state):
        return {"documents": Shelf(found=DOCUMENTS[:3]).invoke(state["question"])}

    def sift(state):
        grader = Model(replies=[lambda text: "yes" if "Orrin" in text else "no"])
        return {
            "documents": [
                d for d in state["documents"] if grader.invoke(d.page_content).text == "yes"
            ]
        }

    graph = StateGraph(State).add_sequence([fetch, sift, write_node(model := Model())])
    list(graph.add_edge(START, "fetch").compile().stream({"question": QUESTION}, config))
    return [Expected(model.prompts[-1])]


@shape
def graph_with_a_dataclass_state(config):
    @dataclass
    class Notes:
        topic: str
        passages: list | None = None
        draft: str = ""

    def fetch(state):
        return {"passages": [each.page_content for each in Shelf().invoke(state.topic)]}

    def write(state):
        return {"draft": model.invoke("\n".join([*state.passages, state.topic])).text}

    model, graph = Model(), StateGraph(Notes).add_sequence([fetch, write])
    graph.add_edge(START, "fetch").compile().invoke({"topic": QUESTION}, config)
    return [Expected(model.prompts[-1])]


def search_call(query):
    return AIMessage("", tool_calls=[{"name": "search", "args": {"query": query}, "id": query}])


@shape
def agent_that_searches_twice(config):
    model = Model(replies=[search_call("tower"), search_call("tram"), ANSWER])
    search = create_retriever_tool(Shelf(found={"tram": DOCUMENTS[2:3]}), "search", "Finds.")
    create_agent(model, [search]).invoke({"messages": [("user", QUESTION)]}, config)
    return [Expected(model.prompts[-1])]


@shape
def agent_whose_tool_returns_an_artifact(config):
    @tool(response_format="content_and_artifact")
    def search(query: str):
        """Finds."""
        found = [Document(text, metadata={"page": 1}) for text in DOCUMENTS[:2]]
        return "\n\n".join(f"Source: {d.metadata}\nContent: {d.page_content}" for d in found), found

    model = Model(replies=[search_call("tower"), ANSWER])
    given = {"messages": [{"role": "user", "content": QUESTION}]}
    list(create_agent(model, [search]).stream(given, config, stream_mode="messages"))
    return [Expected(model.prompts[-1], header="page: 1\n")]


@shape
def content_blocks_with_reasoning(config):
    blocks = [{"type": "reasoning", "reasoning": "Look it up."}, {"type": "text", "text": ANSWER}]
    model = Model(replies=[AIMessage(blocks)])
    text = RunnableLambda(lambda messages: messages[-1].text)
    chain = text | {"context": Shelf() | joined, "question": RunnablePassthrough()} | PROMPT | model
    chain.invoke([HumanMessage([{"type": "text", "text": QUESTION}])], config)
    return [Expected(model.prompts[-1])]


@shape
def fallback(config):
    broken, model = Model(replies=[RuntimeError("overloaded")]), Model()
    lcel(broken.with_fallbacks([model])).invoke(QUESTION, config)
    return [Expected(model.prompts[-1])]


@shape
def answer_finished_in_code(config):
    model = Model()
    given = {
        "context": itemgetter("question") | Shelf() | joined,
        "question": itemgetter("question"),
    }
    chain = given | PROMPT | model | (lambda reply: {"answer": reply.text + " [1]", "ok": True})
    chain.invoke({"question": QUESTION, "language": "en"}, config)
    return [Expected(model.prompts[-1], answer=ANSWER + " [1]")]
