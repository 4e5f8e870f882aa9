"""Arithmetic on embeddings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rageval.errors import JudgeError

Vectors = NDArray[np.float64]


def unit_rows(vectors: ArrayLike) -> Vectors:
    rows = np.asarray(vectors, dtype=np.float64)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    if not (np.isfinite(norms).all() and norms.all()):
        raise JudgeError("The embedding model returned a vector that is zero or not a number.")
    scaled: Vectors = rows / norms
    return scaled


def pooled(pieces: Sequence[Sequence[str]], vectors: ArrayLike) -> Vectors:
    """One vector for each text, from the vectors of its pieces, weighted by their length."""
    ends = np.cumsum([len(each) for each in pieces])[:-1]
    groups = zip(np.split(unit_rows(vectors), ends), pieces, strict=True)
    return np.array([np.average(rows, 0, [len(p) for p in each]) for rows, each in groups])
