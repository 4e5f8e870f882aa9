"""Links chunks that name the same things or lie close in meaning.

The graph is two indexes, from which a chunk's links are read when they are wanted. So no pair of
chunks is compared in advance, and no LLM is asked.
"""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from rageval.judges.base import Embedder, Inquiry
from rageval.testset.chunks import Chunk
from rageval.text.entities import entities
from rageval.text.words import folded, terms

_LINKS = 3
_NEAREST = 8
_EMBEDDED_AT_ONCE = 128
_SAME = 0.8


class _Postings:
    def __init__(self, keys_by_chunk: Iterable[Iterable[str]]) -> None:
        self._holders: dict[str, array[int]] = defaultdict(lambda: array("I"))
        self._count = 0
        for keys in keys_by_chunk:
            for key in set(keys):
                self._holders[key].append(self._count)
            self._count += 1

    def scores(self, keys: Iterable[str]) -> Counter[int]:
        """For each chunk, the keys that it holds. The rarest weigh 1, and common ones little."""
        found: Counter[int] = Counter()
        for key in sorted(self._holders.keys() & keys):
            holders = self._holders[key]
            weight = math.log(1 + self._count / len(holders)) / math.log(1 + self._count)
            found.update(dict.fromkeys(holders, weight))
        return found


class Graph:
    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = chunks
        self._vectors: Any = None

    async def embed(
        self, embedder: Embedder, inquiry: Inquiry, advance: Callable[[int], object]
    ) -> None:
        import numpy as np

        from rageval.judges.vectors import unit_rows

        parts = []
        for start in range(0, len(self.chunks), _EMBEDDED_AT_ONCE):
            texts = [chunk.text for chunk in self.chunks[start : start + _EMBEDDED_AT_ONCE]]
            parts.append(unit_rows(await embedder.embed(inquiry, texts)).astype(np.float32))
            advance(len(texts))
        self._vectors = np.concatenate(parts)

    def links(self, at: int) -> list[int]:
        """The chunks most closely tied to one, without those that only repeat it."""
        own = self.chunks[at]
        scores = self._by_name.scores(_names(own.text))
        if self._vectors is not None:
            cosines = self._vectors @ self._vectors[at]
            for other in (-cosines).argsort(kind="stable")[:_NEAREST].tolist():
                scores.update({other: round(float(cosines[other]), 3)})
        for beside in (at + 1, at - 1):  # the last resort
            if 0 <= beside < len(self.chunks) and self.chunks[beside].source == own.source:
                scores.setdefault(beside, 0)
        best = (other for other, _ in scores.most_common(8 * _NEAREST))
        return [other for other in best if not nearly_same(own.text, self.chunks[other].text)][
            :_LINKS
        ]

    def search(self, question: str, limit: int) -> list[int]:
        return [at for at, _ in self._by_term.scores(terms(question)).most_common(limit)]

    @cached_property
    def _by_name(self) -> _Postings:
        return _Postings(_names(chunk.text) for chunk in self.chunks)

    @cached_property
    def _by_term(self) -> _Postings:
        return _Postings(terms(chunk.text) for chunk in self.chunks)


def nearly_same(one: str, other: str) -> bool:
    return alike(set(terms(one)), set(terms(other)))


def alike(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= _SAME * len(one | other)


def _names(text: str) -> list[str]:
    return [folded(each) for each in entities(text) if not each[0].isdigit()]
