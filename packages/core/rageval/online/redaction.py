"""Passes all of a request's text through the user's function."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from rageval.sample import FIELDS, Context, Sample, Turn

Redact = Callable[[str], str]


def redacted_sample(sample: Sample, redact: Redact) -> Sample:
    names = (*FIELDS, "rewritten_question", "history", "metadata")
    return replace(sample, **{name: redacted(getattr(sample, name), redact) for name in names})


def redacted(value: Any, redact: Redact) -> Any:
    if isinstance(value, Context):
        return Context(redacted(value.text, redact), redacted(value.id, redact))
    if isinstance(value, Turn):
        return Turn(value.role, redacted(value.content, redact))
    if isinstance(value, str):
        if not isinstance(clean := redact(value), str):
            raise TypeError("redact must return text.")
        return clean
    if isinstance(value, Mapping):
        return {key: redacted(item, redact) for key, item in value.items()}
    return [redacted(item, redact) for item in value] if isinstance(value, list | tuple) else value
