"""What a judge or an embedder declares about a model that it uses."""

from dataclasses import dataclass

from rageval.calls.usage import Price, Usage, list_price, one_request
from rageval.errors import InputError


@dataclass(frozen=True)
class ModelInfo:
    """A model, as budgets, rate limits and run files need to know it.

    Args:
        name: The model's name, under which its list price is looked up.
        address: The server, without credentials.
        price: US dollars for a million (prompt, completion) tokens.
        requests_per_minute: A limit for the whole process, as is `tokens_per_minute`.
        local: It runs in this process, on the `local` extra, and costs nothing.
        language: That of its prompts, or None if it takes none.
    """

    name: str
    address: str | None = None
    price: Price | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    local: bool = False
    language: str | None = None

    def __post_init__(self) -> None:
        for limit in (self.requests_per_minute, self.tokens_per_minute):
            if limit is not None and not limit > 0:
                raise InputError(f"A rate limit must be above 0, not {limit}.")
        if self.price is not None:
            if len(self.price) != 2 or not all(part >= 0 for part in self.price):
                raise InputError("A price is (prompt, completion), in dollars per million tokens.")
            object.__setattr__(self, "price", tuple(self.price))

    def bill(self, prompt_tokens: int, completion_tokens: int) -> Usage:
        """One request of `prompt_tokens` and `completion_tokens`."""
        return one_request(prompt_tokens, completion_tokens, self.price or list_price(self.name))
