"""Groups texts by meaning, or where there is no model for that, by their words."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rageval._util.threads import run_sync
from rageval.judges.local.lazy_model import LazyModel
from rageval.judges.local.models import Encoder
from rageval.judges.local.runtimes import is_installed
from rageval.judges.local.tiers import TIER
from rageval.judges.local.weights import is_downloaded
from rageval.text.words import terms

_MOST_READ = 1500
"""Past this many, a random sample is grouped, and the others join the group with their words."""
_MOST_TERMS, _LONGEST = 2000, 400
_ALIKE = 0.15
"""The least mean cosine between two groups that are made one."""


def grouped(texts: Sequence[str]) -> tuple[list[int], bool]:
    """A group's number for each of these distinct texts, and whether that is by meaning."""
    read = sorted(random.Random(0).sample(range(len(texts)), min(len(texts), _MOST_READ)))
    chosen = [texts[at] for at in read]
    words = _Words(chosen)
    by_words, meanings = words.vectors(chosen), _meanings(chosen)
    # Less their mean, which is the subject of the whole app.
    found = _merged(by_words if meanings is None else _unit(meanings - meanings.mean(0)))
    groups = dict(zip(read, found.tolist(), strict=True))
    names = np.unique(found)
    centres = _unit(np.array([by_words[found == each].sum(0) for each in names]))
    rest = [at for at in range(len(texts)) if at not in groups]
    for start in range(0, len(rest), _MOST_READ):
        some = rest[start : start + _MOST_READ]
        for at, fits in zip(some, words.vectors([texts[n] for n in some]) @ centres.T, strict=True):
            groups[at] = int(names[fits.argmax()]) if fits.max() >= _ALIKE else -1 - at
    return [groups[at] for at in range(len(texts))], meanings is not None


def _meanings(texts: Sequence[str]) -> Any:
    """A report downloads nothing."""
    source = TIER["embedding"]["source"]
    if not (is_installed() and is_downloaded(source)):
        return None

    async def embed() -> Any:
        encoder = await LazyModel(Encoder, source, None).if_at_hand()
        return encoder and _unit(await encoder([each[:_LONGEST] for each in texts]))

    return run_sync(embed())


class _Words:
    def __init__(self, texts: Sequence[str]) -> None:
        counts = Counter(term for each in texts for term in dict.fromkeys(terms(each[:_LONGEST])))
        shared = [(term, count) for term, count in counts.most_common(_MOST_TERMS) if count > 1]
        self._known = {t: (at, math.log(len(texts) / n)) for at, (t, n) in enumerate(shared)}

    def vectors(self, texts: Sequence[str]) -> Any:
        found = np.zeros((len(texts), len(self._known)), "f4")
        for row, text in zip(found, texts, strict=True):
            for at, weight in filter(None, map(self._known.get, terms(text[:_LONGEST]))):
                row[at] = weight
        return _unit(found)


def _unit(vectors: Any) -> Any:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _merged(vectors: Any) -> Any:
    """Average linkage: the two closest groups become one, for as long as they are alike."""
    likeness, groups = vectors @ vectors.T, np.arange(len(vectors))
    np.fill_diagonal(likeness, -np.inf)
    sizes = np.ones(len(vectors))
    while True:
        one, other = divmod(int(likeness.argmax()), len(vectors))
        if likeness[one, other] < _ALIKE:
            return groups
        mean = np.average(likeness[[one, other]], axis=0, weights=sizes[[one, other]])
        likeness[one] = likeness[:, one] = mean
        likeness[other] = likeness[:, other] = -np.inf
        sizes[one] += sizes[other]
        groups[groups == other] = one
