"""Spreads work that is too large for one request over several. Nothing is cut."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from rageval.calls.failures import TooLongError, TruncatedError
from rageval.text.passages import quoter

Item = TypeVar("Item")
Answer = TypeVar("Answer")

MOST_ITEMS = 25
"""Per request. Models lose count in long lists, and providers limit the size of a schema."""

_SMALLEST_PART = 400
_OVERLAP = 100


@dataclass(frozen=True)
class Part:
    """A passage, or a piece of one."""

    passage: int
    text: str

    @cached_property
    def quote(self) -> Callable[[str], str]:
        return quoter(self.text)


async def over_items(
    items: Sequence[Item], ask: Callable[[Sequence[Item]], Awaitable[list[Answer]]]
) -> list[Answer]:
    """Answers for all the items, in fewer at a time if they or their reply do not fit."""
    if len(items) <= MOST_ITEMS:
        try:
            return await ask(items)
        except (TooLongError, TruncatedError):
            if len(items) == 1:
                raise
    middle = len(items) // 2
    return await over_items(items[:middle], ask) + await over_items(items[middle:], ask)


async def over_parts(
    parts: Sequence[Part], ask: Callable[[Sequence[Part]], Awaitable[Answer]]
) -> list[Answer]:
    """One answer for each group of passages, in as few groups as the model's window allows."""
    try:
        return [await ask(parts)]
    except TooLongError:
        if len(parts) == 1:
            text, middle = parts[0].text, len(parts[0].text) // 2
            if middle < _SMALLEST_PART:
                raise
            pieces = text[: middle + _OVERLAP], text[middle - _OVERLAP :]
            parts = [Part(parts[0].passage, piece) for piece in pieces]
    middle = len(parts) // 2
    return await over_parts(parts[:middle], ask) + await over_parts(parts[middle:], ask)
