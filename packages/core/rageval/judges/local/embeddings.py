"""Embeddings from a model in this process."""

from collections.abc import Sequence
from typing import Any

from rageval.calls.model_info import ModelInfo
from rageval.judges.base import Embedder, Inquiry
from rageval.judges.local.lazy_model import LazyModel, Source
from rageval.judges.local.models import Encoder
from rageval.judges.local.tiers import TIER

EMBEDDING_MODEL: str = TIER["embedding"]["source"]


class LocalEmbeddings(Embedder):
    """A sentence-transformers `model`, from the hub or a folder. `device` is as in `LocalJudge`."""

    def __init__(self, model: Source = EMBEDDING_MODEL, *, device: str | None = None) -> None:
        self._encoder = LazyModel(Encoder, model, device)
        self.name = f"local {self._encoder.name}"

    def models(self) -> Sequence[ModelInfo]:
        return [self._encoder.info]

    def prepare(self) -> None:
        self._encoder.load()

    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        encoder = await self._encoder.get()
        encoder.require_language(texts)
        return await encoder(texts)
