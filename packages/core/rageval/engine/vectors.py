"""Embeds texts outside any run, with the same cache and retries."""

from collections.abc import Sequence

from rageval._util.threads import in_thread
from rageval.engine.engine import Options
from rageval.judges.base import EmbedderLike, Inquiry
from rageval.judges.resolve import choose_embedder


async def vectors_of(model: EmbedderLike, texts: Sequence[str]) -> list[list[float]]:
    embedder = choose_embedder(model)
    await in_thread(embedder.prepare)
    found: list[list[float]] = (
        await embedder.embed(Inquiry(None, Options().gateway()), texts)
    ).tolist()
    return found
