"""A cheap judge first, and a strong one for what it leaves in doubt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from rageval.calls.cache import cache_key
from rageval.errors import InputError
from rageval.judges.base import Embedder, Inquiry, Judge, JudgeLike, Relevancy, Task
from rageval.judges.resolve import choose_judge
from rageval.score import Evidence
from rageval.text.claims import Claim


class Cascade(Judge):
    """`first` (by default the local judge) splits and judges; `then` decides the doubtful verdicts.

    A verdict is doubtful if its probability lies within `uncertain`, or, from a judge that gives
    none, if it is negative. The local judge also passes on the kinds of claim that it is bad at,
    and for a share `audit` of the samples, all claims go on. With `below`, all of a sample's claims
    go on instead, when the share that `first` finds supported is under that. Answer relevancy and
    entities stay with `first`, and a rubric goes to `then`.
    """

    _bypasses_verify = True

    def __init__(
        self,
        then: JudgeLike,
        first: JudgeLike = None,
        *,
        uncertain: tuple[float, float] = (0.2, 0.7),
        below: float | None = None,
        audit: float = 0.02,
    ) -> None:
        shares = (*uncertain, below or 0, audit)
        if not (uncertain[0] <= uncertain[1] and all(0 <= each <= 1 for each in shares)):
            raise InputError("uncertain (low, high), below and audit must lie within [0, 1].")
        self._first, self._then = choose_judge(first), choose_judge(then)
        self._uncertain, self._below, self._audit = uncertain, below, audit
        self.name = f"{self._first.name}, then {self._then.name}"
        self.relevancy_needs_embeddings = self._first.relevancy_needs_embeddings

    @property
    def parts(self) -> Sequence[Judge]:
        return [*self._first.parts, *self._then.parts]

    def settings(self) -> dict[str, Any]:
        stages = {"first": self._first.settings(), "then": self._then.settings()}
        rules = {"uncertain": self._uncertain, "below": self._below, "audit": self._audit}
        return {"name": self.name, **stages, **rules}

    def prepare(self, task: Task) -> None:
        if task != "rubric":
            self._first.prepare(task)
        self._then.prepare(task)

    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        return await self._first.split(inquiry, text)

    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        verdicts = await self._first.verify(inquiry, claims, passages)
        return await self._reviewed(inquiry, verdicts, passages)

    async def compare(
        self, inquiry: Inquiry, claims: Sequence[Claim], reply: str
    ) -> list[Evidence]:
        return await self._reviewed(
            inquiry, await self._first.compare(inquiry, claims, reply), [reply]
        )

    async def check(self, inquiry: Inquiry, text: str, passages: Sequence[str]) -> list[Evidence]:
        return await self._reviewed(
            inquiry, await self._first.check(inquiry, text, passages), passages
        )

    async def recall(
        self, inquiry: Inquiry, ground_truth: str, passages: Sequence[str]
    ) -> list[Evidence]:
        verdicts = await self._first.recall(inquiry, ground_truth, passages)
        return await self._reviewed(inquiry, verdicts, passages)

    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        verdicts = await self._first.usefulness(inquiry, ground_truth, passages)
        if not (places := self._doubtful(verdicts)):
            return verdicts
        again = await self._then.usefulness(inquiry, ground_truth, [passages[at] for at in places])
        ranked = [replace(each, context_index=at) for at, each in zip(places, again, strict=True)]
        return _overruled(verdicts, places, ranked)

    async def relevancy(
        self, inquiry: Inquiry, answer: str, strictness: int, embedder: Callable[[], Embedder]
    ) -> Relevancy:
        return await self._first.relevancy(inquiry, answer, strictness, embedder)

    async def entities(self, inquiry: Inquiry, text: str) -> list[str]:
        return await self._first.entities(inquiry, text)

    async def consistent(self, inquiry: Inquiry, claims: Sequence[Claim]) -> list[Evidence]:
        verdicts = await self._first.consistent(inquiry, claims)
        if not (places := self._doubtful(verdicts)):
            return verdicts
        again = await self._then.consistent(inquiry, [claims[at] for at in places])
        return _overruled(verdicts, places, again)

    async def meets(self, inquiry: Inquiry, criterion: str, shown: Mapping[str, Any]) -> Evidence:
        return await self._then.meets(inquiry, criterion, shown)

    async def grades(
        self, inquiry: Inquiry, criterion: str, levels: Mapping[str, str], shown: Mapping[str, Any]
    ) -> Evidence:
        return await self._then.grades(inquiry, criterion, levels, shown)

    async def _reviewed(
        self, inquiry: Inquiry, verdicts: list[Evidence], passages: Sequence[str]
    ) -> list[Evidence]:
        whys = dict.fromkeys(self._doubtful(verdicts), "it was in doubt")
        if self._below is None:
            whys = self._first._weak_spots(verdicts, passages) | whys
            # By a hash, so that a second run draws the same samples, and pays for none.
            draw = int(cache_key(inquiry.question, *(each.text for each in verdicts))[:8], 16)
            if draw < self._audit * 16**8:
                whys = dict.fromkeys(range(len(verdicts)), "it was drawn for the audit") | whys
        if not (places := sorted(whys)):
            return verdicts
        claims = [Claim(verdicts[at].text, verdicts[at].span or (0, 0)) for at in places]
        before = " ".join(verdicts[at - 1].text for at in places if at and at - 1 not in whys)
        again = await self._then.review(inquiry, claims, passages, before)
        told = [
            _with_history(new, verdicts[at], whys[at])
            for at, new in zip(places, again, strict=True)
        ]
        return _overruled(verdicts, places, told)

    def _doubtful(self, verdicts: Sequence[Evidence]) -> list[int]:
        if self._below is not None:
            low = verdicts and fmean(bool(each.verdict) for each in verdicts) < self._below
            return list(range(len(verdicts))) if low else []
        least, most = self._uncertain
        return [
            at
            for at, each in enumerate(verdicts)
            if (not each.verdict if each.probability is None else least <= each.probability <= most)
        ]


def _with_history(new: Evidence, old: Evidence, why: str) -> Evidence:
    note = f"{'confirms' if new.verdict == old.verdict else 'overrules'} the first judge: {why}"
    return replace(new, reason="; ".join(filter(None, (new.reason, note))))


def _overruled(
    verdicts: list[Evidence], places: list[int], again: list[Evidence]
) -> list[Evidence]:
    decided = dict(zip(places, again, strict=True))
    return [decided.get(at, each) for at, each in enumerate(verdicts)]
