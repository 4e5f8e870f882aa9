"""Small logistic heads that turn signals into probabilities. benchmarks/fit.py fits them."""

import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from rageval.judges.local.tiers import TIER

Heads = Mapping[str, Mapping[str, float]]
"""For each head, a weight for each signal that it uses, and a `bias`."""


@cache
def shipped_heads() -> Heads:
    heads: Heads = json.loads((files(__package__) / TIER["heads"]).read_bytes())
    return heads


def probability(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    total = sum(weight * signals.get(name, 1.0) for name, weight in weights.items())
    return 1 / (1 + math.exp(-max(min(total, 30), -30)))


def log_odds(chance: float) -> float:
    """Scaled to lie within about -1.7 and 1.7, like the other signals."""
    chance = min(max(chance, 0.001), 0.999)
    return math.log(chance / (1 - chance)) / 4
