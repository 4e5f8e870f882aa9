"""Wrappers and the factory of embedding models."""

from typing import Any

from rageval._util.threads import run_sync
from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.run_config import RunConfig
from rageval.engine.vectors import vectors_of
from rageval.judges import EndpointEmbeddings, LocalEmbeddings

__all__ = [
    "BaseRagasEmbedding",
    "BaseRagasEmbeddings",
    "HuggingFaceEmbeddings",
    "LangchainEmbeddingsWrapper",
    "LlamaIndexEmbeddingsWrapper",
    "OpenAIEmbeddings",
    "embedding_factory",
]


class BaseRagasEmbeddings:
    """Holds a model as `embeddings`, in any form that `rageval.evaluate` takes."""

    def __init__(self, embeddings: Any, run_config: RunConfig | None = None, **_: Any) -> None:
        self.embeddings, self.run_config = embeddings, run_config

    def set_run_config(self, run_config: RunConfig) -> None:
        self.run_config = run_config

    async def aembed_texts(self, texts: list[str]) -> list[list[float]]:
        return await vectors_of(self.embeddings, texts)

    async def aembed_text(self, text: str) -> list[float]:
        return (await self.aembed_texts([text]))[0]

    def embed_texts(self, texts: list[str]) -> list[list[float]]:
        return run_sync(self.aembed_texts(texts))

    def embed_text(self, text: str) -> list[float]:
        return self.embed_texts([text])[0]

    embed_documents, embed_query = embed_texts, embed_text
    aembed_documents, aembed_query = aembed_texts, aembed_text


BaseRagasEmbedding = BaseRagasEmbeddings


class LangchainEmbeddingsWrapper(BaseRagasEmbeddings):
    pass


class LlamaIndexEmbeddingsWrapper(BaseRagasEmbeddings):
    pass


class OpenAIEmbeddings(BaseRagasEmbeddings):
    def __init__(
        self,
        client: Any = None,
        model: str = "text-embedding-3-small",
        cache: Any = None,
        base_url: str | None = None,
    ) -> None:
        super().__init__(EndpointEmbeddings(model, client=client, base_url=base_url))
        self.client, self.model = client, model


class HuggingFaceEmbeddings(BaseRagasEmbeddings):
    def __init__(self, model: str, use_api: bool = False, **_: Any) -> None:
        if use_api:
            refuse("client for Hugging Face's API", "Pass its LangChain embeddings")
        super().__init__(LocalEmbeddings(model))
        self.model = model


def embedding_factory(
    provider: str = "openai",
    model: str | None = None,
    run_config: RunConfig | None = None,
    client: Any = None,
    interface: str = "auto",
    base_url: str | None = None,
    cache: Any = None,
) -> BaseRagasEmbeddings:
    """Before Ragas 0.3, the first argument is the model's name."""
    if model is None and provider != "openai":
        provider, _, model = (
            provider.partition("/") if "/" in provider else ("openai", "", provider)
        )
    if provider.lower() == "huggingface" and model:
        return HuggingFaceEmbeddings(model)
    if provider.lower() != "openai":
        refuse(f"embeddings from '{provider}'", "Pass its LangChain or LlamaIndex embeddings")
    return OpenAIEmbeddings(client, model or "text-embedding-3-small", base_url=base_url)


def embedder_of(embeddings: Any) -> Any:
    return embeddings.embeddings if isinstance(embeddings, BaseRagasEmbeddings) else embeddings
