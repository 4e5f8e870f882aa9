"""For testing code that uses rageval, with no model and no network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rageval import Evidence
from rageval.judges import Claim, Embedder, Inquiry, Judge, Relevancy
from rageval.text.claims import split

__all__ = ["ScriptedJudge"]


class ScriptedJudge(Judge):
    """Says yes to everything but a claim, passage or answer that holds one of `unsupported`.

    Case is ignored. It tests plumbing, and its scores say nothing of an answer's quality.
    """

    name = "scripted"

    def __init__(self, unsupported: Iterable[str] = ()) -> None:
        self._unsupported = [unsupported] if isinstance(unsupported, str) else list(unsupported)

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "unsupported": self._unsupported}

    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        return split(text, inquiry.standalone_question)

    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        return [
            Evidence(c.text, self._accepts(c.text), span=c.span, judge=self.name) for c in claims
        ]

    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        return [Evidence("", self._accepts(each), judge=self.name) for each in passages]

    async def relevancy(
        self, inquiry: Inquiry, answer: str, strictness: int, embedder: Callable[[], Embedder]
    ) -> Relevancy:
        return Relevancy(self._accepts(answer), [], self.name)

    async def consistent(self, inquiry: Inquiry, claims: Sequence[Claim]) -> list[Evidence]:
        return await self.verify(inquiry, claims, ())

    async def meets(self, inquiry: Inquiry, criterion: str, shown: Mapping[str, Any]) -> Evidence:
        return Evidence(criterion, self._accepts(shown["answer"]), judge=self.name)

    def _accepts(self, text: str) -> bool:
        return not any(
            each.casefold().rstrip(".。") in text.casefold() for each in self._unsupported
        )
