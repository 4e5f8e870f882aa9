"""The largest sample that is scored. docs/data.md states these limits."""

from collections.abc import Mapping
from typing import Any

from rageval.errors import InputError
from rageval.sample import Sample

MOST_CHARACTERS = 5_000_000
_LONGEST_FIELD = 200_000
_MOST_CONTEXTS = 2_000
_DEEPEST = 32


def within_limits(sample: Sample) -> Sample:
    contexts = sample.contexts or ()
    texts = {name: getattr(sample, name) or "" for name in ("question", "answer", "ground_truth")}
    whole = [*texts.values(), *contexts, *(turn.content for turn in sample.history)]
    for count, limit, what in (
        (len(contexts), _MOST_CONTEXTS, "contexts"),
        *((len(text), _LONGEST_FIELD, f"characters in its {n}") for n, text in texts.items()),
        (sum(map(len, whole)), MOST_CHARACTERS, "characters"),
    ):
        if count > limit:
            raise InputError(f"the sample has {count:,} {what}, past the limit of {limit:,}.")
    level: list[Any] = [sample.metadata]
    for _ in range(_DEEPEST + 1):
        inside = (
            x for each in level for x in (each.values() if isinstance(each, Mapping) else each)
        )
        if not (
            level := list({id(x): x for x in inside if isinstance(x, dict | list | tuple)}.values())
        ):
            return sample
    raise InputError(f"the sample's metadata is nested past the limit of {_DEEPEST} levels.")
