"""LlamaIndex's models as judges and embedders."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.llms import ChatMessage

from rageval.calls.gateway import Metered
from rageval.errors import InputError
from rageval.judges.llm.chat import BlockingChat, ChatReply
from rageval.judges.llm.embeddings import BlockingEmbeddings
from rageval.judges.llm.framework_models import at_temperature_zero, model_name, public_settings
from rageval.judges.llm.judge import LLMJudge


def as_judge(model: Any) -> LLMJudge:
    if not isinstance(model, BaseLLM):
        raise InputError(f"llm= takes an LLM, not {type(model).__name__}.")
    if judge := _through_its_client(model):
        return judge
    cold = at_temperature_zero(model)

    def call(instructions: str, data: str, set_temperature: bool) -> Metered[ChatReply]:
        said = [ChatMessage(instructions, role="system"), ChatMessage(data, role="user")]
        reply = (cold if set_temperature else model).chat(said)
        choice = (_field(reply.raw, "choices") or [reply.raw])[0]
        ends = (_field(choice, name) for name in ("finish_reason", "stop_reason", "done_reason"))
        text = ChatReply(reply.message.content or "", next(filter(None, ends), None))
        counted = reply.additional_kwargs
        return Metered.of(
            text, *(counted.get(f"{p}_tokens") for p in ("prompt", "completion", "total"))
        )

    return LLMJudge(BlockingChat(model_name(model), public_settings(model), call))


def as_embedder(model: Any) -> BlockingEmbeddings:
    if not isinstance(model, BaseEmbedding):
        raise InputError(f"embeddings= takes an embedding model, not {type(model).__name__}.")
    embed = model.get_text_embedding_batch
    return BlockingEmbeddings(model_name(model), public_settings(model), embed)


def _through_its_client(model: Any) -> LLMJudge | None:
    """OpenAI's own client can be handed the reply's schema, and has its retries turned off."""
    plain = type(model).__name__ in ("OpenAI", "OpenAILike") and hasattr(model, "_get_client")
    if not (plain and model.metadata.is_chat_model) or getattr(model, "rate_limiter", None):
        return None
    parameters = dict(model.additional_kwargs)
    parameters |= parameters.pop("extra_body", {})
    if effort := getattr(model, "reasoning_effort", None):
        parameters["reasoning_effort"] = effort
    client = model._get_client()
    return LLMJudge(model.model, client=client, timeout=model.timeout, parameters=parameters)


def _field(raw: Any, name: str) -> Any:
    return raw.get(name) if isinstance(raw, Mapping) else getattr(raw, name, None)
