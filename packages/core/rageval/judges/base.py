"""The questions that a judge answers."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

from rageval.calls.gateway import Gateway
from rageval.calls.model_info import ModelInfo
from rageval.errors import InputError
from rageval.judges.prompts import Prompts
from rageval.sample import Field, Turn
from rageval.score import Evidence
from rageval.text.claims import Claim
from rageval.text.entities import entities

T = TypeVar("T")

Task = Literal[
    "support",
    "usefulness",
    "relevancy",
    "similarity",
    "entities",
    "rubric",
    "refusal",
    "consistency",
]
"""What a metric asks about. It tells the engine which models to make ready."""

NEEDS_LLM = "A rubric needs an LLM as its judge. Name one with llm= (--llm)."


@dataclass(frozen=True)
class Inquiry:
    """What a judge knows of the sample in hand. The ground truth is left out on purpose.

    `question`, `history` and `rewritten_question` are the sample's. The engine sets the rest:
    `gateway` for paid calls, `prompts`, the sample's `order`, which `repeat`, and `shared` work.
    """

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
        """Run `make` once for this sample and `key`, however many metrics want it."""
        if key not in self.shared:
            self.shared[key] = asyncio.create_task(make())
        result: T = await self.shared[key]
        return result


@dataclass(frozen=True)
class Relevancy:
    """How well an answer addresses its question: a `Score`'s `value`, `evidence`, `method` and
    `reason`. A non-answer is 0."""

    value: float
    evidence: Sequence[Evidence]
    method: str
    reason: str | None = None


@dataclass(frozen=True)
class Quoting(Evidence):
    """Evidence whose `passage` is from several of those given: all of `quoted`."""

    quoted: tuple[int, ...] = ()


@dataclass(frozen=True)
class SupportQuery:
    """Do the `passages` support what `text` claims?

    `about` and `against` name the sample's fields that they are from. `claims` are those of the
    text to check, or None if the judge is to find them.
    """

    text: str
    claims: tuple[Claim, ...] | None
    passages: tuple[str, ...]
    about: Field = "answer"
    against: Field = "contexts"


class Embedder(ABC):
    """Turns texts into vectors. Each call comes with the sample's `inquiry`."""

    name: str

    def models(self) -> Sequence[ModelInfo]:
        """The models that it uses."""
        return []

    def prepare(self) -> None:  # noqa: B027
        """Load whatever is needed, so that a bad setting fails before any sample is judged."""

    @abstractmethod
    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        """A numpy array with one row for each of `texts`."""

    async def cosines(self, inquiry: Inquiry, text: str, others: Sequence[str]) -> list[float]:
        """The cosine of `text` with each of `others`, from -1 to 1."""
        from rageval.judges.vectors import unit_rows

        vectors = unit_rows(await self.embed(inquiry, [text, *others]))
        return [float(value) for value in vectors[1:] @ vectors[0]]


class Judge(ABC):
    """Answers small typed questions about one sample. It holds settings, never results.

    Each question comes with the sample's `inquiry`. A verdict's `context_index`
    is a position in the passages that were given.
    """

    name: str
    relevancy_needs_embeddings = False
    _bypasses_verify = False
    """This class answers some queries without `verify`, which a subclass's own must get."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in ("compare", "review", "check", "recall"):
            owner: Any = next(each for each in cls.__mro__ if name in vars(each))
            if vars(owner).get("_bypasses_verify") and cls.verify is not owner.verify:
                setattr(cls, name, getattr(Judge, name))
        owner = next(each for each in cls.__mro__ if "_examine" in vars(each))
        if any(getattr(cls, n) is not getattr(owner, n) for n in ("support", "split", "verify")):
            cls._examine = Judge._examine  # type: ignore[method-assign]

    @property
    def parts(self) -> Sequence["Judge"]:
        """The judges that do its work."""
        return [self]

    def models(self) -> Sequence[ModelInfo]:
        """The models that it may use, so that their prices can be checked before any is called."""
        return [model for part in self.parts if part is not self for model in part.models()]

    def settings(self) -> dict[str, Any]:
        """Everything that can change a verdict, for the run file. Never a key."""
        return {"name": self.name}

    def prepare(self, task: Task) -> None:  # noqa: B027
        """Load what `task` needs, so that a bad setting fails before any sample is judged."""

    async def support(self, inquiry: Inquiry, query: SupportQuery) -> list[Evidence]:
        """One verdict for each claim of `query`. The engine asks about support only here."""
        if query.claims is None:
            find = self.recall if query.against == "contexts" else self.check
            return await find(inquiry, query.text, query.passages)
        if query.against == "ground_truth":
            return await self.compare(inquiry, query.claims, *query.passages)
        return await self.verify(inquiry, query.claims, query.passages)

    async def _examine(
        self, inquiry: Inquiry, answer: str, passages: Sequence[str]
    ) -> tuple[list[Claim], list[Evidence]] | None:
        """`split` of an answer and `verify` of its claims, where the two cost less together."""
        return None

    def _weak_spots(self, verdicts: Sequence[Evidence], passages: Sequence[str]) -> dict[int, str]:
        """The places of those of its verdicts that may be wrong however sure they are, and why."""
        return {}

    @abstractmethod
    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        """The claims that `text` makes, read with the question in view."""

    @abstractmethod
    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        """One verdict for each of `claims`: do the `passages` support it?"""

    async def compare(
        self, inquiry: Inquiry, claims: Sequence[Claim], reply: str
    ) -> list[Evidence]:
        """`verify` of `claims` against another `reply` to the question, as short as "1871"."""
        return await self.review(inquiry, claims, [reply], "")

    async def review(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str], source: str
    ) -> list[Evidence]:
        """`verify` against `passages`, of `claims` that need their `source` and its question."""
        return await self.verify(inquiry, claims, passages)

    async def check(self, inquiry: Inquiry, text: str, passages: Sequence[str]) -> list[Evidence]:
        """`split` and `verify` of a ground truth's `text` against `passages` of an answer."""
        claims = await self.split(inquiry, text)
        return await self.verify(inquiry, claims, passages) if claims else []

    async def recall(
        self, inquiry: Inquiry, ground_truth: str, passages: Sequence[str]
    ) -> list[Evidence]:
        """`check` of `ground_truth` against retrieved `passages`. It may share `usefulness`."""
        return await self.check(inquiry, ground_truth, passages)

    @abstractmethod
    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        """A verdict on each of `passages`: does it help to reach `ground_truth`, or to answer?"""

    @abstractmethod
    async def relevancy(
        self, inquiry: Inquiry, answer: str, strictness: int, embedder: Callable[[], Embedder]
    ) -> Relevancy:
        """How well `answer` fits the question: by `strictness` questions and `embedder`, say."""

    async def entities(self, inquiry: Inquiry, text: str) -> list[str]:
        """The names and numbers in `text`, as it spells them."""
        return entities(text)

    async def consistent(self, inquiry: Inquiry, claims: Sequence[Claim]) -> list[Evidence]:
        """For each of `claims`: does it agree with the assistant's turns in the history?"""
        raise InputError(f"The judge '{self.name}' has no `consistent`, which this metric needs.")

    async def meets(self, inquiry: Inquiry, criterion: str, shown: Mapping[str, Any]) -> Evidence:
        """Whether the answer, one of the fields `shown`, meets `criterion`."""
        raise InputError(NEEDS_LLM)

    async def grades(
        self, inquiry: Inquiry, criterion: str, levels: Mapping[str, str], shown: Mapping[str, Any]
    ) -> Evidence:
        """Which of `levels`, worst first, the answer `shown` reaches by `criterion`, as `text`."""
        worst, *better = levels
        for name in reversed(better):
            found = await self.meets(inquiry, f"{criterion}\n{name}: {levels[name]}", shown)
            if found.verdict:
                return Evidence(name, reason=found.reason, judge=found.judge)
        return Evidence(worst, reason=found.reason, judge=found.judge)


class FrameworkModel(Protocol):
    """A chat model, LLM or embedding model of LangChain or LlamaIndex."""


JudgeLike = str | Judge | FrameworkModel | None
EmbedderLike = str | Embedder | FrameworkModel | None
