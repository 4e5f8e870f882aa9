"""What a metric sees: one sample, and the judgements that can be had about it."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal, TypeVar

from rageval.errors import JudgeError
from rageval.judges.base import Embedder, Inquiry, Judge, Quoting, Relevancy, SupportQuery
from rageval.sample import FIELDS, Sample
from rageval.score import DECLINES, Evidence
from rageval.text.claims import BY_RULE, Claim, Split, is_stock_refusal, split, with_asides
from rageval.text.entities import mentions
from rageval.text.passages import excerpt, quoter
from rageval.text.words import same_text

T = TypeVar("T")


class Case(Mapping[str, Any]):
    """Fields are `case.answer` or `case["answer"]`; other columns are `case["name"]`.

    Each judgement is made once for the sample, whichever metrics ask for it. The engine builds
    it, from the `sample`, its `inquiry`, and the metric's `judge` and `embedder`.
    """

    def __init__(
        self,
        sample: Sample,
        inquiry: Inquiry,
        judge: Judge,
        embedder: Callable[[], Embedder],
        _needs_contexts: bool = False,
    ) -> None:
        self.sample, self._needs_contexts = sample, _needs_contexts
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
        return list(await self._read_answer())

    async def _read_answer(self) -> Split:
        if is_stock_refusal(self.answer):
            return split(self.answer)
        examined = await self._examined()
        claims = examined[0] if examined else await self._once(self._judge.split, self.answer)
        return with_asides(self.answer, claims, self._judge.name)

    async def _examined(self) -> tuple[list[Claim], list[Evidence]] | None:
        """A metric that has no use for the contexts neither pays for them nor depends on them."""
        if not (self._needs_contexts and self._passages):
            return None
        return await self._once(self._judge._examine, self.answer, tuple(self._passages))

    async def _set_aside(self) -> list[Evidence]:
        """What in the answer is no claim, and whether all of it is a refusal."""
        found = await self._read_answer()
        asides = [
            Evidence(
                excerpt(self.answer[slice(*span)]),
                span=span,
                reason=f"set aside: {why}",
                judge=found.method,
            )
            for span, why in found.asides
        ]
        refusal = Evidence(
            excerpt(self.answer), against="question", reason=DECLINES, judge=found.method
        )
        return [*asides, refusal] if found.declines else asides

    async def answer_vs_contexts(
        self, ranks: Iterable[int] | None = None, claims: Sequence[Claim] | None = None
    ) -> list[Evidence]:
        """A verdict on each claim of the answer: do the contexts support it?

        `ranks`, counted from 0, and `claims` narrow the question to some of each.
        """
        chosen = self._ranks if ranks is None else [at for at in ranks if self.contexts[at].strip()]
        asked = await self.answer_claims() if claims is None else claims
        passages = tuple(self.contexts[at] for at in chosen)
        if asked and chosen == self._ranks and claims is None and (found := await self._examined()):
            return [replace(_ranked(each, chosen), against="contexts") for each in found[1]]
        return await self._support(SupportQuery(self.answer, tuple(asked), passages), chosen)

    async def answer_vs_ground_truth(self) -> list[Evidence]:
        claims, truth = tuple(await self.answer_claims()), (self.ground_truth,)
        return await self._support(SupportQuery(self.answer, claims, truth, against="ground_truth"))

    async def ground_truth_vs_contexts(self) -> list[Evidence]:
        query = SupportQuery(self.ground_truth, None, tuple(self._passages), "ground_truth")
        return await self._support(query, self._ranks)

    async def ground_truth_vs_answer(self) -> list[Evidence]:
        said = () if is_stock_refusal(self.answer) else (self.answer,)
        return await self._support(
            SupportQuery(self.ground_truth, None, said, "ground_truth", "answer")
        )

    async def _answer_vs_history(self) -> list[Evidence]:
        """For each claim of the answer: does it agree with all that the assistant said before?"""
        claims = tuple(await self.answer_claims())
        verdicts = await self._once(self._judge.consistent, claims) if claims else []
        return [replace(each, against="history") for each in verdicts]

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
        """How well the answer fits the question. An LLM writes `strictness` questions."""
        if is_stock_refusal(self.answer):
            return Relevancy(0, [], BY_RULE, DECLINES)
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

    async def meets(self, criterion: str, sees: Sequence[str] = FIELDS) -> Evidence:
        """An LLM's verdict on whether the answer meets `criterion`. It `sees` these fields."""
        return await self._judge.meets(self._inquiry, criterion, self._shown(sees))

    async def level(
        self, criterion: str, levels: Mapping[str, str], sees: Sequence[str] = FIELDS
    ) -> Evidence:
        """As `meets`, but `text` names which of `levels` it `sees` reached, by `criterion`."""
        return await self._judge.grades(self._inquiry, criterion, levels, self._shown(sees))

    def _shown(self, sees: Sequence[str]) -> dict[str, Any]:
        shown: dict[str, Any] = {}
        if "history" in sees and self.sample.history:
            shown["history"] = [turn._asdict() for turn in self.sample.history]
        shown |= {name: self[name] for name in sees if name in FIELDS and self.sample.has(name)}
        return shown

    async def _once(self, ask: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> T:
        key = (ask, self._inquiry.prompts, *arguments)
        return await self._inquiry.once(key, lambda: ask(self._inquiry, *arguments))

    async def _support(self, query: SupportQuery, shown: Sequence[int] = ()) -> list[Evidence]:
        """`shown` are the ranks of the query's passages."""
        claims = query.claims
        if claims == () or (claims is None and is_stock_refusal(query.text)):
            return []
        if query.passages:
            verdicts = await self._once(self._judge.support, query)
            if claims and len(verdicts) != len(claims):
                raise JudgeError(f"{len(claims)} claims got {len(verdicts)} verdicts.")
        else:
            reason = "there is nothing to support it"
            found = [] if claims else await self._once(self._judge.split, query.text)
            verdicts = [
                Evidence(c.text, False, span=c.span, reason=reason, judge=BY_RULE)
                for c in claims or found
            ]
        return [
            replace(_ranked(each, shown), about=query.about, against=query.against)
            for each in verdicts
        ]


def _ranked(verdict: Evidence, shown: Sequence[int]) -> Evidence:
    """With the contexts' ranks for the judge's count of its passages."""
    ranks: dict[int | None, int] = dict(enumerate(shown))
    if isinstance(verdict, Quoting):
        named = sorted(ranks[at] + 1 for at in verdict.quoted if at in ranks)
        verdict = Evidence(**{f.name: getattr(verdict, f.name) for f in fields(Evidence)})
        if named:
            verdict = replace(
                verdict, reason=f"{verdict.reason}; quotes contexts {', '.join(map(str, named))}"
            )
    return replace(verdict, context_index=ranks.get(verdict.context_index))
