"""Documents cut into chunks, and the order in which to ask about them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rageval.errors import InputError
from rageval.testset.documents import Document
from rageval.text.passages import windows
from rageval.text.words import is_chinese, length

_FEWEST_WORDS = 12
"""A shorter chunk is a heading or a stub, and is asked about only if there is nothing else."""


class Chunk(NamedTuple):
    id: str
    source: str
    text: str


def chunked(documents: Iterable[Document], size: int | None) -> list[Chunk]:
    """A document that is one chunk keeps its id, so that it matches what a retriever returns."""
    if size is not None and not (isinstance(size, int) and size >= 100):
        raise InputError(f"chunk_size must be 100 characters or more, not {size!r}.")
    by_text: dict[str, Chunk] = {}
    numbers: Counter[str] = Counter()
    for document in documents:
        text = document.text.encode(errors="replace").decode()
        pieces = windows(text, size // (1 + is_chinese(text))) if size else [text]
        for piece in filter(length, pieces):
            name = document.id or document.source
            numbers[name] += 1
            whole = document.id and len(pieces) == numbers[name] == 1
            chunk = Chunk(name if whole else f"{name}#{numbers[name]}", document.source, piece)
            by_text.setdefault(piece, chunk)
    if not by_text:
        raise InputError("The documents hold no text to ask about.")
    return list(by_text.values())


def spread(chunks: Sequence[Chunk], seed: int) -> list[int]:
    """Positions, ordered so that every document comes once and after that by its length."""
    draws, by_source = random.Random(seed), defaultdict(list)
    worthy = [at for at, chunk in enumerate(chunks) if length(chunk.text) >= _FEWEST_WORDS]
    for at in worthy or range(len(chunks)):
        by_source[chunks[at].source].append(at)
    turns = [
        (rank / len(places), draws.random(), at)
        for places in by_source.values()
        for rank, at in enumerate(draws.sample(places, len(places)))
    ]
    return [at for *_, at in sorted(turns)]
