"""Scripted tool-calling models, and the invented pages of a garden and of a hot spring."""

import json
from typing import NamedTuple
from uuid import uuid4

from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata
from llama_index.core.llms.callbacks import llm_chat_callback
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import ToolSelection

from support import langchain_parts, llamaindex_apps


class Page(NamedTuple):
    text: str
    title: str
    price: str
    internal: str

    @property
    def metadata(self):
        return {"title": self.title, "price": self.price, "internal": self.internal}


PAGES = {
    "ferns": Page(
        "The Wexcombe fern house opens at 09:40 and is misted every hour.",
        "Glasshouse Guide",
        "7 marks",
        "boiler is leaking",
    ),
    "maze": Page(
        "The yew maze has 212 turnings, and children must bring an adult.",
        "Outdoor Trails",
        "3 marks",
        "hedge has blight",
    ),
    "punts": Page(
        "Punts are hired at Heron Steps, and each one seats five people.",
        "On the Water",
        "16 marks",
        "two hulls are rotten",
    ),
    "温泉": Page(
        "青崖温泉的露天池水温为四十一度，晚上十点关闭。", "泡汤须知", "九十八元", "水泵待修"
    ),
    "缆车": Page("云杪缆车每二十分钟发一班，遇大风停运。", "上山交通", "三十五元", "钢索下月更换"),
    "茶室": Page("听涛茶室供应桂花乌龙，须提前一天预约。", "餐饮指南", "二十六元", "店长即将离职"),
}


def find(query):
    """The pages whose ids the query names, in its order."""
    return {name: PAGES[name] for name in sorted(PAGES, key=query.find) if name in query}


def texts(query):
    return [page.text for page in find(query).values()]


def call(tool, /, **arguments):
    """A reply that calls a tool. Add two to call both at once."""
    return [(tool, arguments)]


def samples(scorer):
    assert scorer.flush()
    return [row.sample for row in scorer.results]


def only(scorer):
    found = samples(scorer)
    assert len(found) == 1, (found, scorer.skipped)
    return found[0]


def skip_codes(scorer):
    assert scorer.flush()
    return [each.code for each in scorer.skipped]


def assert_contexts(sample, query, *others):
    """There is one context for each page that the query names, in order, then for each other."""
    wanted, found = [*texts(query), *others], sample.contexts
    assert found is not None and len(found) == len(wanted), (found, wanted)
    assert all(text in context for text, context in zip(wanted, found, strict=True)), found


def assert_fields(answer, /, **fields):
    """The answer is a Markdown list with a line for each field."""
    lines = answer.splitlines()
    assert len(lines) == len(fields), answer
    for line, (name, value) in zip(lines, fields.items(), strict=True):
        assert line.startswith("- ") and name in line.lower() and value in line, answer


class ChainModel(langchain_parts.Model):
    """A LangChain model whose replies may be `call`s."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **options)

    def _reply(self, messages):
        self.prompts.append("\n".join(str(each.content) for each in messages))
        reply = self.replies[len(self.prompts) - 1]
        if isinstance(reply, str):
            return AIMessage(reply)
        calls = [{"id": uuid4().hex, "name": name, "args": given} for name, given in reply]
        return AIMessage("", tool_calls=calls)


class IndexModel(llamaindex_apps.Model, FunctionCallingLLM):
    """A LlamaIndex model whose replies may be `call`s."""

    window: int = 100_000

    @property
    def metadata(self):
        return LLMMetadata(
            is_chat_model=True, is_function_calling_model=True, context_window=self.window
        )

    def _prepare_chat_with_tools(self, tools, user_msg=None, chat_history=None, **options):
        asked = [ChatMessage(user_msg)] if isinstance(user_msg, str) else filter(None, [user_msg])
        offered = [each.metadata.to_openai_tool() for each in tools]
        return {"messages": [*(chat_history or ()), *asked], "tools": offered}

    def get_tool_calls_from_response(self, response, error_on_no_tool_call=True, **options):
        return [
            ToolSelection(
                tool_id=each["id"],
                tool_name=each["function"]["name"],
                tool_kwargs=json.loads(each["function"]["arguments"]),
            )
            for each in response.message.additional_kwargs.get("tool_calls", [])
        ]

    def _respond(self, messages):
        reply = self._reply("\n".join(each.content or "" for each in messages))
        if isinstance(reply, str):
            return ChatResponse(message=ChatMessage(reply, role="assistant"), delta=reply)
        functions = [{"name": name, "arguments": json.dumps(given)} for name, given in reply]
        calls = [{"id": uuid4().hex, "type": "function", "function": each} for each in functions]
        message = ChatMessage("", role="assistant", additional_kwargs={"tool_calls": calls})
        return ChatResponse(message=message, delta="")

    @llm_chat_callback()
    def chat(self, messages, **options):
        return self._respond(messages)

    @llm_chat_callback()
    async def achat(self, messages, **options):
        return self._respond(messages)

    @llm_chat_callback()
    async def astream_chat(self, messages, **options):
        async def pieces():
            yield self._respond(messages)

        return pieces()
