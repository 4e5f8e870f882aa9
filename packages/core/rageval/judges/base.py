"""The questions that a judge answers."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from rageval.calls.gateway import Gateway
from rageval.errors import InputError
from rageval.judges.prompts import Prompts
from rageval.sample import Turn
from rageval.score import Evidence
from rageval.text.claims import Claim
from rageval.text.entities import entities

T = TypeVar("T")

Task = Literal["support", "usefulness", "relevancy", "similarity", "entities", "rubric"]
"""What a metric asks about. It tells the engine which models to make ready."""

NEEDS_LLM = "A rubric needs an LLM as its judge. Name one with llm= (--llm)."


@dataclass(frozen=True)
class Inquiry:
    """What a judge knows of the sample in hand. The ground truth is left out on purpose."""

    question: str | None
    gateway: Gateway
    history: Sequence[Turn] = ()
    rewritten_question: str | None = None
    prompts: Prompts = field(default_factory=Prompts)
    order: int = 0
    repeat: int = 0
    shared: dict[Hashable, asyncio.Future[Any]] = field(default_factory=dict)

    @property
    def standalone_question(self) -> str | None:
        """The question in a form that makes sense without the conversation, if there is one."""
        return self.rewritten_question or self.question

    async def once(self, key: Hashable, make: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Do a piece of work once for this sample, however many metrics want it."""
        if key not in self.shared:
            self.shared[key] = asyncio.create_task(make())
        result: T = await self.shared[key]
        return result


@dataclass(frozen=True)
class Relevancy:
    """How well an answer addresses its question. A non-answer is 0."""

    value: float
    evidence: Sequence[Evidence]
    method: str
    reason: str | None = None


class Embedder(ABC):
    """Turns texts into vectors."""

    name: str

    def prepare(self) -> None:  # noqa: B027
        """Load whatever is needed, so that a bad setting fails before any sample is judged."""

    @abstractmethod
    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        """A numpy array with one row for each text."""

    async def cosines(self, inquiry: Inquiry, text: str, others: Sequence[str]) -> list[float]:
        """The cosine of `text` with each of `others`, from -1 to 1."""
        from rageval.judges.vectors import unit_rows

        vectors = unit_rows(await self.embed(inquiry, [text, *others]))
        return [float(value) for value in vectors[1:] @ vectors[0]]


class Judge(ABC):
    """Answers small typed questions about one sample. It holds settings, never results.

    A verdict's `context_index` is a position in the passages that were given.
    """

    name: str
    relevancy_needs_embeddings = False

    @property
    def parts(self) -> Sequence["Judge"]:
        """The judges that do its work."""
        return [self]

    def settings(self) -> dict[str, Any]:
        """Everything that can change a verdict, for the run file. Never a key."""
        return {"name": self.name}

    def prepare(self, task: Task) -> None:  # noqa: B027
        """Load whatever is needed, so that a bad setting fails before any sample is judged."""

    @abstractmethod
    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        """The claims that the text makes, read with the question in view."""

    @abstractmethod
    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        """One verdict for each claim: do the passages support it?"""

    async def compare(
        self, inquiry: Inquiry, claims: Sequence[Claim], reply: str
    ) -> list[Evidence]:
        """`verify` against another reply to the same question, which may be as short as "1871"."""
        return await self.review(inquiry, claims, [reply], "")

    async def review(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str], source: str
    ) -> list[Evidence]:
        """`verify` for claims that need the question, and the text they are from, to make sense."""
        return await self.verify(inquiry, claims, passages)

    async def check(self, inquiry: Inquiry, text: str, passages: Sequence[str]) -> list[Evidence]:
        """`split` and `verify` of a ground truth against an answer, perhaps in one step."""
        claims = await self.split(inquiry, text)
        return await self.verify(inquiry, claims, passages) if claims else []

    async def recall(
        self, inquiry: Inquiry, ground_truth: str, passages: Sequence[str]
    ) -> list[Evidence]:
        """`check` for a ground truth and contexts, which a judge may share with `usefulness`."""
        return await self.check(inquiry, ground_truth, passages)

    @abstractmethod
    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        """One verdict for each passage: does it help to reach the ground truth, else to answer?"""

    @abstractmethod
    async def relevancy(
        self, inquiry: Inquiry, answer: str, strictness: int, embedder: Callable[[], Embedder]
    ) -> Relevancy:
        """How well the answer addresses the question, true or not."""

    async def entities(self, inquiry: Inquiry, text: str) -> list[str]:
        """The names and numbers in the text, as it spells them."""
        return entities(text)

    async def meets(self, inquiry: Inquiry, criterion: str, shown: Mapping[str, Any]) -> Evidence:
        """Whether the answer, shown with other fields of its sample, meets a criterion."""
        raise InputError(NEEDS_LLM)
