"""One request to a RAG system: the thing that every way in produces."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from rageval.errors import InputError

Field = Literal["question", "contexts", "answer", "ground_truth"]
FIELDS: tuple[Field, ...] = ("question", "contexts", "answer", "ground_truth")
ALTERNATIVES = "ground_truth_alternatives"
"""In metadata: other answers that are as right as the ground truth."""
CARRIED = "carried_over"
"""In metadata: the places, from 0, of the contexts that an earlier turn retrieved."""


class Context(str):
    """A retrieved passage: its `text`, with the `id` of its document where that is known."""

    id: str | None

    def __new__(cls, text: str, id: str | None = None) -> Self:
        context = super().__new__(cls, _encodable(text))
        context.id = id
        return context

    @property
    def text(self) -> str:
        return str(self)


class Turn(NamedTuple):
    """An earlier message of the conversation. `role`, "user" or "assistant", said `content`."""

    role: str
    content: str


@dataclass(frozen=True)
class Sample:
    """What was asked, what the model was shown (in rank order) and what it answered.

    Args:
        question: What the user asked, after the turns of `history`.
        contexts: None means unknown; an empty list means that nothing was retrieved.
        answer: What the user got. `ground_truth` is the right answer.
        id: Pairs it with labels and other runs. `trace_id` and `span_id` tie it to its trace.
        rewritten_question: The question as the app reworded it to stand alone.
        contexts_joined: Passages survive only run together, so their ranks are unknown.
        metadata: Any other columns.
    """

    question: str | None = None
    contexts: Sequence[str] | None = None
    answer: str | None = None
    ground_truth: str | None = None
    id: str | int | None = None
    history: Sequence[Turn] = ()
    rewritten_question: str | None = None
    contexts_joined: bool = False
    trace_id: str | None = None
    span_id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for name in ("question", "answer", "ground_truth", "rewritten_question"):
            if (text := getattr(self, name)) is not None:
                if not isinstance(text, str):
                    raise InputError(f"'{name}' must be text, not {type(text).__name__}.")
                object.__setattr__(self, name, _encodable(text))
        if self.contexts is not None:
            object.__setattr__(self, "contexts", _contexts(self.contexts))
        turns = tuple(Turn(role, _encodable(content)) for role, content in self.history)
        object.__setattr__(self, "history", turns)
        object.__setattr__(self, "metadata", dict(self.metadata))

    def has(self, name: str) -> bool:
        """Whether the field `name` holds something to judge. An empty list of contexts does."""
        if name == "context_ids":
            return self.retrieved_ids is not None
        value = getattr(self, name) if name in FIELDS else self.metadata.get(name)
        return bool(value.strip()) if isinstance(value, str) else value is not None

    @property
    def context_ids(self) -> tuple[str | None, ...]:
        return tuple(getattr(context, "id", None) for context in self.contexts or ())

    @property
    def retrieved_ids(self) -> Sequence[str] | None:
        """The id at every rank, from the contexts or, if their text was not kept, the metadata."""
        if not self.contexts and "context_ids" in self.metadata:
            return [str(each) for each in self.metadata["context_ids"]]
        ids = [self.context_ids[at] for at in self._ranked] if self._carried else self.context_ids
        known = [each for each in ids if each is not None]
        is_whole = self.contexts is not None and len(known) == len(ids)
        return known if is_whole and (ids or not self._carried) else None

    @property
    def _carried(self) -> Sequence[int]:
        listed = self.metadata.get(CARRIED)
        return listed if isinstance(listed, list) else ()

    @property
    def _ranked(self) -> list[int]:
        """The places of the contexts that this turn retrieved."""
        return sorted(set(range(len(self.contexts or ()))).difference(self._carried))

    @property
    def _conversation(self) -> str | None:
        named = self.metadata.get("conversation_id")
        return None if named in (None, "") else str(named)

    def to_dict(self) -> dict[str, Any]:
        """The four main fields, and whichever others are set, as plain JSON values."""
        extras = {
            "context_ids": list(self.context_ids) if any(self.context_ids) else None,
            "history": [turn._asdict() for turn in self.history],
            "rewritten_question": self.rewritten_question,
            "contexts_joined": self.contexts_joined,
            "trace_id": self.trace_id,
            "span_id": self.span_id,
            "metadata": self.metadata,
        }
        return {
            **({} if self.id is None else {"id": self.id}),
            "question": self.question,
            "contexts": None if self.contexts is None else [str(c) for c in self.contexts],
            "answer": self.answer,
            "ground_truth": self.ground_truth,
            **{name: value for name, value in extras.items() if value},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The sample that `to_dict` has `stored`."""
        values = dict(stored)
        if ids := values.pop("context_ids", None):
            values["contexts"] = [Context(*p) for p in zip(values["contexts"], ids, strict=True)]
        values["history"] = [Turn(**turn) for turn in values.get("history", ())]
        return cls(**values)


def _encodable(text: str) -> str:
    # Half an emoji, left by a cut in UTF-16, would crash tokenizers and writers far from here.
    return str(text) if text.isascii() else text.encode(errors="replace").decode()


def _contexts(given: Iterable[object]) -> tuple[Context, ...]:
    if isinstance(given, str):
        raise InputError("'contexts' must be a list of passages; put a single one in a list.")
    contexts = []
    for item in given:
        if not isinstance(item, str):
            raise InputError(f"Each context must be text, not {type(item).__name__}.")
        contexts.append(item if isinstance(item, Context) else Context(item))
    return tuple(contexts)
