"""LangChain's models as judges and embedders."""

from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable

from rageval.calls.gateway import Metered
from rageval.errors import InputError
from rageval.judges.llm.chat import BlockingChat, ChatReply
from rageval.judges.llm.embeddings import BlockingEmbeddings
from rageval.judges.llm.framework_models import at_temperature_zero, model_name, public_settings
from rageval.judges.llm.judge import LLMJudge

_OPENAI_CLASSES = ("ChatOpenAI", "AzureChatOpenAI")
_INNER = ("bound", "runnable")
_OPENAI_PARAMETERS = ("seed", "reasoning_effort", "service_tier")


def as_judge(model: Any) -> LLMJudge:
    if not isinstance(model, Runnable):
        raise InputError(f"llm= takes a chat model or an LLM, not {type(model).__name__}.")
    if judge := _through_its_client(model):
        return judge
    cold = _cold(model)

    def call(instructions: str, data: str, set_temperature: bool) -> Metered[ChatReply]:
        chosen = cold if set_temperature else model
        if isinstance(chosen, BaseLLM):
            return Metered(ChatReply(chosen.invoke(f"{instructions}\n\n{data}\n\nJSON:")))
        return _read(chosen.invoke([SystemMessage(instructions), HumanMessage(data)]))

    inner = model if isinstance(model, BaseChatModel | BaseLLM) else _wrapped(model)
    return LLMJudge(BlockingChat(model_name(inner), public_settings(inner), call))


def as_embedder(model: Any) -> BlockingEmbeddings:
    if not isinstance(model, Embeddings):
        raise InputError(f"embeddings= takes an embedding model, not {type(model).__name__}.")
    return BlockingEmbeddings(model_name(model), public_settings(model), model.embed_documents)


def _through_its_client(model: Any) -> LLMJudge | None:
    """OpenAI's own client can be handed the reply's schema, and has its retries turned off."""
    client = getattr(model, "root_client", None)
    plain = type(model).__name__ in _OPENAI_CLASSES and not (
        model.use_responses_api or model.rate_limiter
    )
    if client is None or not plain:
        return None
    set_here = {
        name: value
        for name in _OPENAI_PARAMETERS
        if (value := getattr(model, name, None)) is not None
    }
    return LLMJudge(
        model.model_name or model.deployment_name,
        client=client,
        timeout=model.request_timeout or 120,
        parameters={**set_here, **model.model_kwargs, **(model.extra_body or {})},
    )


def _wrapped(model: Any) -> Any:
    """The model inside `bind`, `with_retry` or `with_fallbacks`."""
    inner = next((getattr(model, name) for name in _INNER if name in vars(model)), None)
    return model if inner is None else _wrapped(inner)


def _cold(model: Any) -> Any:
    inner = {name: _cold(getattr(model, name)) for name in _INNER if name in vars(model)}
    return model.model_copy(update=inner) if inner else at_temperature_zero(model)


def _read(reply: BaseMessage | str) -> Metered[ChatReply]:
    if isinstance(reply, str):
        return Metered(ChatReply(reply))
    details, usage = reply.response_metadata, getattr(reply, "usage_metadata", None) or {}
    ended = details.get("finish_reason") or details.get("stop_reason") or details.get("done_reason")
    said = ChatReply(str(reply.text), ended, reply.additional_kwargs.get("refusal"))
    return Metered.of(said, *(usage.get(f"{part}_tokens") for part in ("input", "output", "total")))
