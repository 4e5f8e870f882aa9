"""Embeddings from a model in this process."""

from collections.abc import Sequence
from typing import Any

from rageval.judges.base import Embedder, Inquiry
from rageval.judges.local.lazy_model import LazyModel, Source

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class LocalEmbeddings(Embedder):
    """A sentence-transformers model, from the Hugging Face hub or a folder."""

    def __init__(self, model: Source = EMBEDDING_MODEL, *, device: str | None = None) -> None:
        self._encoder = LazyModel("Encoder", model, device)
        self.name = f"local {self._encoder.name}"

    def prepare(self) -> None:
        self._encoder.load()

    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        from rageval.judges.vectors import pooled

        encoder = await self._encoder.get()
        encoder.require_language(texts)
        pieces = [encoder.pieces(text) for text in texts]
        return pooled(
            pieces, await encoder.run([encoder.encode(p) for each in pieces for p in each])
        )
