"""A number with its evidence, or the reason why there is none."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from statistics import fmean
from typing import Any, Literal, Self

from rageval.sample import Sample

Status = Literal["scored", "unscored", "failed"]

DECLINES = "the answer declines the question"
"""The reason by which a stored score, or a piece of its evidence, marks a refusal."""


@dataclass(frozen=True)
class Evidence:
    """One `verdict`, with its `probability` and `reason`, on the `text` of a claim or context.

    `about` names the sample's field that was judged, and `span` is a half-open character range in
    it. `against` names the field it was checked against, `passage` quotes the text that decided,
    and `context_index` counts from 0. `judge` says who decided.
    """

    text: str
    verdict: bool | None = None
    about: str = "answer"
    against: str | None = None
    span: tuple[int, int] | None = None
    probability: float | None = None
    passage: str | None = None
    context_index: int | None = None
    reason: str | None = None
    judge: str | None = None

    def __str__(self) -> str:
        word = "useful" if self.about == "contexts" else "supported"
        word = "answered" if self.about == "answer" and self.against == "question" else word
        word = {"history": "consistent", "expected_tool_calls": "matched"}.get(
            self.against or "", word
        )
        word = "met" if self.about == "answer" and not (self.against or self.span) else word
        label = {True: f"{word.capitalize()}: ", False: f"Not {word}: ", None: ""}[self.verdict]
        return f"{label}{self.text}" + (f" ({self.reason})" if self.reason else "")


def _as_float(apply: Callable[[float, Any], Any]) -> Callable[["Score", Any], Any]:
    return lambda self, other: apply(
        float(self), float(other) if isinstance(other, Score) else other
    )


@dataclass(frozen=True, eq=False)
class Score:
    """The outcome of one metric on one sample. A scored one works as a float.

    `value` is None unless `status` is "scored", and `reason` then says why. `evidence` has each
    verdict, and `method` says who judged. `soft` is the same formula over probabilities, where the
    judge gives them. `spread` is the standard deviation over repeats.
    """

    value: float | None
    status: Status = "scored"
    reason: str | None = None
    evidence: Sequence[Evidence] = ()
    method: str | None = None
    soft: float | None = None
    spread: float | None = None

    def __post_init__(self) -> None:
        if (self.value is not None) != (self.status == "scored"):
            raise ValueError("A score has a value exactly when its status is 'scored'.")
        for name in ("value", "soft"):
            if (number := getattr(self, name)) is not None:
                if not 0 <= number <= 1:  # NaN fails this too
                    raise ValueError(f"A score must lie in [0, 1], not {number}.")
                object.__setattr__(self, name, float(number))
        object.__setattr__(self, "evidence", tuple(self.evidence))

    @classmethod
    def unscored(cls, reason: str) -> Self:
        """There was nothing to measure, for this `reason`."""
        return cls(None, "unscored", reason)

    @classmethod
    def failed(cls, reason: str) -> Self:
        """The judge or the metric broke, for this `reason`."""
        return cls(None, "failed", reason)

    @classmethod
    def share_supported(cls, verdicts: Sequence[Evidence], if_none: str = "no claims") -> Self:
        """The share of `verdicts` that are positive; with none, unscored because `if_none`."""
        if not verdicts:
            return cls.unscored(if_none)
        chances = probabilities(verdicts)
        return cls(
            fmean(bool(each.verdict) for each in verdicts),
            evidence=verdicts,
            method=judged_by(verdicts),
            soft=fmean(chances) if chances else None,
        )

    @property
    def explanation(self) -> str:
        """The evidence in a few lines: the count of positive verdicts, and each negative one."""
        lines = [self.reason] if self.reason else []
        if verdicts := [each for each in self.evidence if each.verdict is not None]:
            positive = sum(bool(each.verdict) for each in verdicts)
            lines.append(f"{positive} of {len(verdicts)} verdicts are positive.")
        lines += [str(each) for each in self.evidence if not each.verdict]
        return "\n".join(lines) or str(self)

    def __float__(self) -> float:
        if self.value is None:
            raise ValueError(f"This score has no value. It is {self.status}: {self.reason}")
        return self.value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Score):
            return vars(self) == vars(other)
        return self.value is not None and self.value == other

    def __hash__(self) -> int:
        return hash(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec and self.value is not None else str(self)

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}" if self.value is None else f"{self.value:.3f}"

    def __repr__(self) -> str:
        return f"Score({self}, {len(self.evidence)} pieces of evidence)"

    __lt__ = _as_float(operator.lt)
    __le__ = _as_float(operator.le)
    __gt__ = _as_float(operator.gt)
    __ge__ = _as_float(operator.ge)
    __add__ = __radd__ = _as_float(operator.add)
    __mul__ = __rmul__ = _as_float(operator.mul)
    __sub__ = _as_float(operator.sub)
    __rsub__ = _as_float(lambda mine, other: other - mine)
    __truediv__ = _as_float(operator.truediv)
    __rtruediv__ = _as_float(lambda mine, other: other / mine)

    def to_dict(self) -> dict[str, Any]:
        evidence = [_set_fields(each) for each in self.evidence]
        return {"value": self.value, **_set_fields(self), "evidence": evidence}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The score that `to_dict` has `stored`."""
        evidence = [
            Evidence(**{**each, "span": tuple(each["span"]) if "span" in each else None})
            for each in stored["evidence"]
        ]
        return cls(**{**stored, "evidence": evidence})


@dataclass(frozen=True)
class Row:
    """A `sample` with its `scores`, by metric name. `time` is when a live request was made."""

    sample: Sample
    scores: Mapping[str, Score]
    time: datetime | None = None

    @property
    def failed(self) -> bool:
        return any(score.status == "failed" for score in self.scores.values())


def probabilities(verdicts: Sequence[Evidence]) -> list[float] | None:
    """Each verdict's probability, or None if the judge gave none.

    Where judges are mixed, a verdict without one counts as certain.
    """
    if all(each.probability is None for each in verdicts):
        return None
    return [float(bool(v.verdict)) if v.probability is None else v.probability for v in verdicts]


def judged_by(verdicts: Sequence[Evidence]) -> str | None:
    return " + ".join(dict.fromkeys(each.judge for each in verdicts if each.judge)) or None


def _set_fields(record: Score | Evidence) -> dict[str, Any]:
    values = ((each.name, getattr(record, each.name)) for each in fields(record))
    return {name: value for name, value in values if value is not None}
