"""Asks a language model for one question and its answer."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from rageval.judges.base import Inquiry
from rageval.judges.llm.client import Asker
from rageval.judges.llm.forms import TEXT, Form
from rageval.testset.chunks import Chunk
from rageval.testset.evolutions import reasoning, simple, unanswerable
from rageval.testset.prompts import wording
from rageval.text.words import is_chinese

_QUESTION = replace(TEXT, tokens=30)
_ANSWER = replace(TEXT, tokens=60)


@dataclass(frozen=True)
class Brief:
    """What to ask about. Models run at temperature 0, so only a new brief gets a new question."""

    kind: str
    chunks: tuple[Chunk, ...]
    focus: str
    already_asked: tuple[str, ...]

    @property
    def language(self) -> str:
        """That of the prompts. The English ones serve every language but Chinese."""
        return "chinese" if is_chinese(self.chunks[0].text) else "english"

    @property
    def texts(self) -> list[str]:
        return [chunk.text for chunk in self.chunks]


class Draft(NamedTuple):
    brief: Brief
    question: str
    ground_truth: str


async def write(asker: Asker, inquiry: Inquiry, brief: Brief) -> Draft:
    words = wording(brief.language)
    data = {"passages": brief.texts, "focus": brief.focus, "already_asked": brief.already_asked}

    async def ask(kind: str, **more: str) -> dict[str, str]:
        form = Form({"question": _QUESTION} | ({} if kind == unanswerable else {"answer": _ANSWER}))
        instructions = f"{words[kind]}\n{words['every_question']}"
        return await asker.follow(inquiry, instructions, data | more, form)

    written = await ask(simple if brief.kind == reasoning else brief.kind)
    if brief.kind == reasoning:
        written = await ask(reasoning, easy_question=written["question"])
    return Draft(brief, written["question"], written.get("answer", words["no_answer"]))
