"""Tokens and what they cost."""

import math
import re
from dataclasses import dataclass
from functools import cache

from rageval.errors import InputError

Price = tuple[float, float]
"""US dollars for a million prompt tokens, and for a million completion tokens."""

_PIECE = re.compile(r"[A-Za-z]{1,9}|\d{1,3}|[!-/:-@\[-`{-~]{1,2}|[^\x00-\x7f]")


@dataclass(frozen=True)
class Usage:
    """What was sent to paid models. `cost` is in US dollars, and None if a price is unknown."""

    requests: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.cached + other.cached,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __mul__(self, times: float) -> "Usage":
        counts = (self.requests, self.cached, self.prompt_tokens, self.completion_tokens)
        requests, cached, prompt, completion = (round(count * times) for count in counts)
        return Usage(requests, cached, prompt, completion, self.cost and self.cost * times)

    def __str__(self) -> str:
        cost = "price unknown" if self.cost is None else f"${self.cost:.4f}"
        return (
            f"{self.requests:,} requests ({self.cached:,} answers came from the cache), "
            f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens, "
            f"{cost}"
        )


@dataclass(frozen=True)
class Budget:
    """The most that may be spent, in tokens or US dollars."""

    tokens: int | None = None
    cost: float | None = None

    def __post_init__(self) -> None:
        for limit in (self.tokens, self.cost):
            if limit is not None and not limit >= 0:
                raise InputError(f"A budget must be 0 or more, not {limit}.")

    def __bool__(self) -> bool:
        return self.tokens is not None or self.cost is not None

    def allows(self, usage: Usage) -> bool:
        return usage.tokens <= (math.inf if self.tokens is None else self.tokens) and (
            self.cost is None or (usage.cost or 0) <= self.cost
        )


def one_request(prompt_tokens: int, completion_tokens: int, price: Price | None) -> Usage:
    cost = price and (prompt_tokens * price[0] + completion_tokens * price[1]) / 1e6
    return Usage(1, 0, prompt_tokens, completion_tokens, cost)


def estimate_tokens(text: str) -> int:
    """Roughly what a byte-pair tokenizer would count, with no vocabulary to download."""
    return len(_PIECE.findall(text))


@cache
def list_price(model: str) -> Price | None:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
    for provider in (None, "openai"):  # OpenAI's embedding models are found by provider only
        try:
            found = genai_prices.calc_price(usage, model, provider_id=provider)
        except LookupError:
            continue
        return float(found.input_price * 1000), float(found.output_price * 1000)
    return None
