"""The LLM judge's instructions, as data: one TOML file for each language that ships."""

import hashlib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, Self

from rageval.errors import InputError

_SHIPPED = {
    **dict.fromkeys(("english", "en"), "english"),
    **dict.fromkeys(("chinese", "zh", "zh-cn", "中文"), "chinese"),
}
_USED_FOR = {
    "support": (
        "split",
        "declines",
        "verify",
        "background",
        "check",
        "usefulness_for_ground_truth",
    ),
    "usefulness": (
        "usefulness",
        "split",
        "verify",
        "check",
        "background",
        "usefulness_for_ground_truth",
    ),
    "relevancy": ("questions",),
    "entities": ("entities",),
    "consistency": ("split", "declines", "consistent"),
    "rubric": ("rubric", "levels"),
    "refusal": ("split", "declines"),
}
CUSTOM = "custom-"


@dataclass(frozen=True)
class Prompt:
    """Instructions for one kind of request. The reply's format is added after them."""

    text: str
    version: str


@dataclass(frozen=True)
class Prompts:
    """A language, and any prompts that the user replaced."""

    language: str = "english"
    replaced: tuple[tuple[str, str], ...] = ()

    def __getitem__(self, name: str) -> Prompt:
        if (text := dict(self.replaced).get(name)) is not None:
            return Prompt(text, CUSTOM + hashlib.sha256(text.encode()).hexdigest()[:8])
        return Prompt(**self._file["prompts"][name])

    def all(self) -> dict[str, Prompt]:
        return {name: self[name] for name in self._file["prompts"]}

    def versions(self, tasks: Iterable[str]) -> dict[str, str]:
        """Of the prompts that these tasks use."""
        return {name: self[name].version for task in tasks for name in _USED_FOR.get(task, ())}

    def frame(self, name: str) -> str:
        """Fixed wording around the instructions, which the reply's reader relies on."""
        return str(self._file["frame"][name])

    def needs_translation(self, name: str) -> bool:
        return self.language not in _SHIPPED and name not in dict(self.replaced)

    def adapt(self, language: str) -> Self:
        if not (language := language.strip().lower()):
            raise InputError("Name a language, such as 'chinese'.")
        return replace(self, language=_SHIPPED.get(language, language))

    def replacing(self, texts: Mapping[str, str]) -> Self:
        if unknown := texts.keys() - self.all().keys():
            names = ", ".join(self.all())
            raise InputError(f"There is no prompt '{min(unknown)}'. The prompts are: {names}.")
        return replace(self, replaced=tuple(sorted({**dict(self.replaced), **texts}.items())))

    @property
    def _file(self) -> dict[str, Any]:
        return _read(_SHIPPED.get(self.language, "english"))


@cache
def _read(language: str) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / f"{language}.toml").read_text(encoding="utf-8"))
