"""Turns whatever was passed as `llm` or `embeddings` into a judge or an embedder."""

import importlib
from typing import Any

from rageval.errors import InputError
from rageval.judges.base import Embedder, EmbedderLike, Judge, JudgeLike
from rageval.judges.llm.chat import OpenAIChat
from rageval.judges.llm.client import Asker
from rageval.judges.llm.embeddings import EndpointEmbeddings
from rageval.judges.llm.endpoint import Endpoint
from rageval.judges.llm.judge import LLMJudge
from rageval.judges.local.embeddings import LocalEmbeddings
from rageval.judges.local.judge import LocalJudge

LOCAL_PREFIX = "local:"

# Found by name, and only once the user has passed a framework's object: the core imports neither.
_ADAPTERS = {"langchain_core": "rageval_langchain", "llama_index": "rageval_llamaindex"}


def choose_judge(llm: JudgeLike) -> Judge:
    if llm is None or llm == "local":
        return LocalJudge()
    if isinstance(llm, Judge):
        return llm
    if isinstance(llm, str):
        return LLMJudge(llm)
    judge: Judge = _adapter(llm, "llm").as_judge(llm)
    return judge


def choose_embedder(embeddings: EmbedderLike, judge: Judge | None = None) -> Embedder:
    """A model's name is looked up on the judge's endpoint, if the judge has one."""
    if embeddings is None or embeddings == "local":
        return LocalEmbeddings()
    if isinstance(embeddings, Embedder):
        return embeddings
    if not isinstance(embeddings, str):
        embedder: Embedder = _adapter(embeddings, "embeddings").as_embedder(embeddings)
        return embedder
    if embeddings.startswith(LOCAL_PREFIX):
        return LocalEmbeddings(embeddings.removeprefix(LOCAL_PREFIX))
    return EndpointEmbeddings(embeddings, _endpoint=next(iter(endpoints(judge)), None))


def endpoints(judge: Judge | None) -> list[Endpoint]:
    chats = (each.chat for each in askers(judge))
    return [chat.endpoint for chat in chats if isinstance(chat, OpenAIChat)]


def askers(judge: Judge | None) -> list[Asker]:
    """For work that is no judge's question, such as writing: the chat models inside a judge."""
    return [each.asker for each in (judge.parts if judge else ()) if isinstance(each, LLMJudge)]


def _adapter(model: object, argument: str) -> Any:
    for kind in type(model).__mro__:
        if package := _ADAPTERS.get(kind.__module__.partition(".")[0]):
            return importlib.import_module(f"{package}.models")
    raise InputError(
        f"{argument}= takes a model's name, an object from rageval.judges, or a LangChain or "
        f"LlamaIndex model, not {type(model).__name__}. For a client of the openai SDK, pass "
        "LLMJudge(model, client=client) or EndpointEmbeddings(model, client=client)."
    )
