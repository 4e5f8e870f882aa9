"""Shapes of LlamaIndex app. Each runs once, and says what to expect."""

import asyncio
import json

from llama_index.core import VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    CondenseQuestionChatEngine,
    ContextChatEngine,
)
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import (
    ChatMessage,
    ChatResponse,
    CompletionResponse,
    CustomLLM,
    LLMMetadata,
)
from llama_index.core.llms.callbacks import llm_chat_callback, llm_completion_callback
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.postprocessor import MetadataReplacementPostProcessor
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.query_engine import RetrieverQueryEngine, SubQuestionQueryEngine
from llama_index.core.question_gen import LLMQuestionGenerator
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.core.tools import QueryEngineTool, RetrieverTool, ToolSelection
from llama_index.core.workflow import Event, StartEvent, StopEvent, Workflow, step

from support.corpus import ANSWER, CRATES, DOCUMENTS, QUESTION, Expected
from support.endpoint import bag_of_words


class Model(CustomLLM):
    """Gives its replies in turn, then the last again, and keeps each prompt."""

    replies: list = [ANSWER]  # noqa: RUF012
    prompts: list = []  # noqa: RUF012
    chats: bool = False

    @property
    def metadata(self):
        return LLMMetadata(is_chat_model=self.chats, context_window=100_000)

    def _reply(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies[min(len(self.prompts), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply(prompt) if callable(reply) else reply

    @llm_completion_callback()
    def complete(self, prompt, formatted=False, **options):
        return CompletionResponse(text=self._reply(prompt))

    @llm_completion_callback()
    async def acomplete(self, prompt, formatted=False, **options):
        await asyncio.sleep(0.001)
        return CompletionResponse(text=self._reply(prompt))

    @llm_completion_callback()
    def stream_complete(self, prompt, formatted=False, **options):
        text = self._reply(prompt)
        return (CompletionResponse(text=text[: n + 1], delta=d) for n, d in enumerate(text))


class ToolCaller(Model, FunctionCallingLLM):
    """A reply that is a dict calls the first tool with it."""

    @property
    def metadata(self):
        return LLMMetadata(is_chat_model=True, is_function_calling_model=True)

    def _prepare_chat_with_tools(self, tools, user_msg=None, chat_history=None, **options):
        return {"messages": chat_history}

    def get_tool_calls_from_response(self, response, error_on_no_tool_call=True, **options):
        calls = response.message.additional_kwargs.get("tool_calls", [])
        return [ToolSelection(tool_id=str(c), tool_name="search", tool_kwargs=c) for c in calls]

    @llm_chat_callback()
    async def astream_chat(self, messages, **options):
        reply = self._reply("\n".join(each.content or "" for each in messages))
        text, extra = ("", {"tool_calls": [reply]}) if isinstance(reply, dict) else (reply, {})

        async def pieces():
            message = ChatMessage(text, role="assistant", additional_kwargs=extra)
            yield ChatResponse(message=message, delta=text)

        return pieces()


class Words(BaseEmbedding):
    def _get_text_embedding(self, text):
        return bag_of_words(text)

    _get_query_embedding = _get_text_embedding

    async def _aget_query_embedding(self, query):
        return bag_of_words(query)


class Shelf(BaseRetriever):
    """Finds the listed documents for a query, and the first two for any other."""

    def __init__(self, found=None, **metadata):
        super().__init__()
        self.found, self.extra = found or {}, metadata

    def _retrieve(self, query_bundle):
        texts = self.found
        if isinstance(texts, dict):
            texts = next((texts[k] for k in texts if k in query_bundle.query_str), DOCUMENTS[:2])
        return [NodeWithScore(node=TextNode(text=t, metadata=self.extra), score=1) for t in texts]


SHAPES = {}


def shape(function):
    SHAPES[function.__name__] = function
    return function


def engine(model, shelf=None, **options):
    return RetrieverQueryEngine.from_args(shelf or Shelf(), llm=model, **options)


def through(shelf=None, **options):
    engine(model := Model(), shelf, **options).query(QUESTION)
    return [Expected("\n".join(model.prompts))]


@shape
def vector_index():
    nodes = [TextNode(text=text, metadata={"file_name": "guide.txt"}) for text in DOCUMENTS]
    index = VectorStoreIndex(nodes, embed_model=Words())
    index.as_query_engine(llm=(model := Model(chats=True))).query(QUESTION)
    return [Expected(model.prompts[-1], header="file_name: guide.txt\n")]


@shape
def seventy_documents():
    return through(Shelf(CRATES))


@shape
def postprocessor():
    class LastTwo(BaseNodePostprocessor):
        def _postprocess_nodes(self, nodes, query_bundle=None):
            return nodes[:-3:-1]

    return through(Shelf(DOCUMENTS), node_postprocessors=[LastTwo()])


@shape
def sentence_window():
    shelf = Shelf(["The Orrin tower is 58 metres tall."], window=DOCUMENTS[1])

    class Hidden(MetadataReplacementPostProcessor):
        def _postprocess_nodes(self, nodes, query_bundle=None):
            for each in nodes:
                each.node.excluded_llm_metadata_keys = ["window"]
            return super()._postprocess_nodes(nodes, query_bundle)

    return through(shelf, node_postprocessors=[Hidden("window")])


@shape
def refine():
    model = Model(replies=["Perhaps in 1902.", ANSWER])
    engine(model, response_mode="refine").query(QUESTION)
    return [Expected("\n".join(model.prompts))]


@shape
def tree_summarize():
    return through(response_mode="tree_summarize")


@shape
def streaming():
    model = Model(replies=["周三闭馆。"], chats=True)
    response = engine(model, Shelf(DOCUMENTS[3:]), streaming=True).query("哪天闭馆？")
    answer = "".join(response.response_gen)
    return [Expected(model.prompts[-1], "哪天闭馆？", answer)]


@shape
def async_streaming():
    async def read():
        response = await engine(model, streaming=True).aquery(QUESTION)
        return "".join([piece async for piece in response.async_response_gen()])

    model = Model()
    answer = asyncio.run(read())
    return [Expected(model.prompts[-1], answer=answer)]


@shape
def concurrent_aquery():
    found = {f"What is in crate {n}?": CRATES[n : n + 2] for n in range(4)}
    model = Model(replies=[lambda prompt: f"Lanterns, says {prompt.split('Query: ')[1][:19]}"])
    shared = engine(model, Shelf(found))

    async def ask():
        return await asyncio.gather(*map(shared.aquery, found))

    return [
        Expected(next(p for p in model.prompts if question in p), question, str(response))
        for question, response in zip(found, asyncio.run(ask()), strict=True)
    ]


@shape
def sub_questions():
    plan = {"items": [{"sub_question": q, "tool_name": "search"} for q in ("Age?", "Fare?")]}
    inner = Model(replies=["From 1902.", "Four crowns."])
    model = Model(replies=[json.dumps(plan), ANSWER])
    search = QueryEngineTool.from_defaults(engine(inner), "search", "Finds.")
    writer = LLMQuestionGenerator.from_defaults(model)
    SubQuestionQueryEngine.from_defaults([search], model, writer, use_async=False).query(QUESTION)
    return [Expected(inner.prompts[-1])]


def two_turns(chat, model, rewritten=None, history=((("user", QUESTION), ("assistant", ANSWER)))):
    chat(QUESTION)
    first = Expected(model.prompts[-1])
    chat("How tall is it?")
    answer = model.replies[-1]
    return [first, Expected(model.prompts[-1], "How tall is it?", answer, list(history), rewritten)]


def condensing():
    return Model(replies=[ANSWER, "How tall is the Orrin tower?", "It is 58 metres."], chats=True)


@shape
def context_chat():
    model = Model(replies=[ANSWER, "It is 58 metres."], chats=True)
    return two_turns(ContextChatEngine.from_defaults(Shelf(), llm=model).chat, model)


@shape
def condense_plus_context_chat():
    chat = CondensePlusContextChatEngine.from_defaults(Shelf(), llm=(model := condensing()))
    return two_turns(chat.chat, model, model.replies[1])


@shape
def condense_question_chat():
    chat = CondenseQuestionChatEngine.from_defaults(engine(model := condensing()), llm=model)
    return two_turns(chat.chat, model, model.replies[1], history=())


@shape
def stream_chat():
    chat = CondensePlusContextChatEngine.from_defaults(Shelf(), llm=(model := condensing()))
    return two_turns(
        lambda text: list(chat.stream_chat(text).response_gen), model, model.replies[1]
    )


@shape
def astream_chat():
    async def read():
        response = await ContextChatEngine.from_defaults(Shelf(), llm=model).astream_chat(QUESTION)
        return [piece async for piece in response.async_response_gen()]

    model = Model(chats=True)
    asyncio.run(read())
    return [Expected(model.prompts[-1])]


def run(workflow, *arguments, **named):
    async def wait():
        return await workflow.run(*arguments, **named)

    return asyncio.run(wait())


def searcher():
    return RetrieverTool.from_defaults(
        Shelf({"tram": DOCUMENTS[2:3]}), name="search", description="Finds."
    )


@shape
def agent_with_a_retriever():
    model = ToolCaller(replies=[{"input": "tower"}, {"input": "tram"}, ANSWER])
    run(FunctionAgent(llm=model, tools=[searcher()]), QUESTION)
    return [Expected(model.prompts[-1])]


@shape
def agent_with_a_query_engine():
    model = ToolCaller(replies=[{"input": "tower"}, {"input": "tram"}, ANSWER])
    inner = Model(replies=["The tower dates from 1902.", "A ride is four crowns."])
    search = QueryEngineTool.from_defaults(engine(inner), "search", "Finds.")
    run(FunctionAgent(llm=model, tools=[search]), QUESTION)
    return [Expected(inner.prompts[-1])]


@shape
def react_agent():
    act = 'Thought: I should look.\nAction: search\nAction Input: {{"input": "{}"}}'
    model = Model(
        replies=[act.format("tower"), act.format("tram"), f"Thought: I know.\nAnswer: {ANSWER}"],
        chats=True,
    )
    run(ReActAgent(llm=model, tools=[searcher()]), QUESTION)
    return [Expected(model.prompts[-1])]


@shape
def own_workflow():
    class Found(Event):
        query: str
        nodes: list

    class Flow(Workflow):
        @step
        async def fetch(self, event: StartEvent) -> Found:
            return Found(query=event.query, nodes=await Shelf(DOCUMENTS).aretrieve(event.query))

        @step
        async def write(self, event: Found) -> StopEvent:
            prompt = "\n".join([*(each.text for each in event.nodes[1:3]), event.query])
            return StopEvent(result=str(await model.acomplete(prompt)))

    model = Model()
    run(Flow(), query=QUESTION)
    return [Expected(model.prompts[-1])]
