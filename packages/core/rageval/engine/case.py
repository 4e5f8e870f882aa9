"""What a metric sees: one sample, and the judgements that can be had about it."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from rageval.judges.base import Embedder, Inquiry, Judge, Relevancy
from rageval.sample import FIELDS, Field, Sample
from rageval.score import Evidence
from rageval.text.claims import Claim, is_refusal
from rageval.text.entities import mentions
from rageval.text.passages import excerpt, quoter
from rageval.text.words import length, same_text

T = TypeVar("T")

BY_RULE = "rule"
_SHORT_REFUSAL = 30
"""Words. A longer text may hold a claim that the rules miss, so the judge reads it."""


class Case(Mapping[str, Any]):
    """Fields are `case.answer` or `case["answer"]`; other columns are `case["name"]`.

    Each judgement is made once for the sample, whichever metrics ask for it.
    """

    def __init__(
        self, sample: Sample, inquiry: Inquiry, judge: Judge, embedder: Callable[[], Embedder]
    ) -> None:
        self.sample = sample
        self.question = sample.question or ""
        self.answer = sample.answer or ""
        self.ground_truth = sample.ground_truth or ""
        self.contexts = list(sample.contexts or ())
        self._inquiry, self._judge, self._embedder = inquiry, judge, embedder
        self._ranks = [at for at, context in enumerate(self.contexts) if context.strip()]
        self._passages = [self.contexts[at] for at in self._ranks]

    def __getitem__(self, column: str) -> Any:
        return getattr(self, column) if column in FIELDS else self.sample.metadata[column]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys((*FIELDS, *self.sample.metadata)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def answer_is_ground_truth(self) -> bool:
        return same_text(self.answer, self.ground_truth)

    async def answer_claims(self) -> list[Claim]:
        if _plainly_declines(self.answer):
            return []
        return await self._once(self._judge.split, self.answer)

    async def answer_vs_contexts(
        self, ranks: Iterable[int] | None = None, claims: Sequence[Claim] | None = None
    ) -> list[Evidence]:
        """A verdict on each claim of the answer: do the contexts support it?

        `ranks`, counted from 0, and `claims` narrow the question to some of each.
        """
        chosen = self._ranks if ranks is None else [at for at in ranks if self.contexts[at].strip()]
        asked = await self.answer_claims() if claims is None else claims
        verdicts = await self._verify(asked, [self.contexts[at] for at in chosen])
        return self._labelled(verdicts, "answer", "contexts", chosen)

    async def answer_vs_ground_truth(self) -> list[Evidence]:
        claims = tuple(await self.answer_claims())
        verdicts = (
            await self._once(self._judge.compare, claims, self.ground_truth) if claims else []
        )
        return self._labelled(verdicts, "answer", "ground_truth")

    async def ground_truth_vs_contexts(self) -> list[Evidence]:
        verdicts = await self._check_ground_truth(self._judge.recall, self._passages)
        return self._labelled(verdicts, "ground_truth", "contexts", self._ranks)

    async def ground_truth_vs_answer(self) -> list[Evidence]:
        said = [] if _plainly_declines(self.answer) else [self.answer]
        verdicts = await self._check_ground_truth(self._judge.check, said)
        return self._labelled(verdicts, "ground_truth", "answer")

    async def context_usefulness(
        self, aim: Literal["ground_truth", "answer"] = "ground_truth"
    ) -> list[Evidence]:
        """A verdict on each context, by rank: useful for `aim`, or lacking that, the question."""
        truth = self[aim] if self.sample.has(aim) else None
        judged: dict[int, Evidence] = {}
        if self._passages:
            verdicts = await self._once(self._judge.usefulness, truth, tuple(self._passages))
            judged = dict(zip(self._ranks, verdicts, strict=True))
        blank = Evidence("", False, reason="the context is blank", judge=BY_RULE)
        return [
            replace(
                judged.get(at, blank),
                text=excerpt(context),
                about="contexts",
                against=aim if truth else "question",
                context_index=at,
            )
            for at, context in enumerate(self.contexts)
        ]

    async def relevancy(self, strictness: int) -> Relevancy:
        if _plainly_declines(self.answer):
            return Relevancy(0, [], BY_RULE, "the answer declines the question")
        return await self._once(self._judge.relevancy, self.answer, strictness, self._embedder)

    async def similarity(self) -> Evidence:
        """The cosine of answer and ground truth, clipped to [0, 1], as `probability`."""
        model = self._embedder()
        (cosine,) = await self._once(model.cosines, self.answer, (self.ground_truth,))
        return Evidence(
            excerpt(self.answer),
            against="ground_truth",
            probability=min(max(cosine, 0), 1),
            passage=excerpt(self.ground_truth),
            reason=f"cosine {cosine:.3f}",
            judge=model.name,
        )

    async def entities_vs_contexts(self) -> list[Evidence]:
        """For each name and number of the ground truth: does a context mention it?"""
        verdicts = []
        for entity in await self._once(self._judge.entities, self.ground_truth):
            at = next((at for at in self._ranks if mentions(self.contexts[at], entity)), None)
            start = self.ground_truth.find(entity)
            verdicts.append(
                Evidence(
                    entity,
                    at is not None,
                    "ground_truth",
                    "contexts",
                    span=(start, start + len(entity)) if start >= 0 else None,
                    passage=None if at is None else quoter(self.contexts[at])(entity),
                    context_index=at,
                    judge=self._judge.name,
                )
            )
        return verdicts

    async def meets(self, criterion: str, sees: Sequence[Field] = FIELDS) -> Evidence:
        """An LLM's verdict on whether the answer meets a criterion."""
        shown: dict[str, Any] = {name: self[name] for name in sees if self.sample.has(name)}
        return await self._judge.meets(self._inquiry, criterion, shown)

    async def _once(self, ask: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> T:
        key = (ask, self._inquiry.prompts, *arguments)
        return await self._inquiry.once(key, lambda: ask(self._inquiry, *arguments))

    async def _verify(self, claims: Sequence[Claim], passages: Sequence[str]) -> list[Evidence]:
        if not (claims and passages):
            reason = "there is nothing to support it"
            return [
                Evidence(c.text, False, span=c.span, reason=reason, judge=BY_RULE) for c in claims
            ]
        verdicts = await self._once(self._judge.verify, tuple(claims), tuple(passages))
        return [verdict for verdict, _ in zip(verdicts, claims, strict=True)]

    async def _check_ground_truth(
        self, check: Callable[..., Coroutine[Any, Any, list[Evidence]]], passages: Sequence[str]
    ) -> list[Evidence]:
        if _plainly_declines(self.ground_truth):
            return []
        if passages:
            return await self._once(check, self.ground_truth, tuple(passages))
        return await self._verify(await self._once(self._judge.split, self.ground_truth), [])

    def _labelled(
        self, verdicts: list[Evidence], about: Field, against: Field, shown: Sequence[int] = ()
    ) -> list[Evidence]:
        ranks = dict(enumerate(shown))
        return [
            replace(
                each,
                about=about,
                against=against,
                context_index=None if each.context_index is None else ranks.get(each.context_index),
            )
            for each in verdicts
        ]


def _plainly_declines(text: str) -> bool:
    return length(text) <= _SHORT_REFUSAL and is_refusal(text)
