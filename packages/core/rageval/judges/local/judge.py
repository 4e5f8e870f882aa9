"""Answers a judge's questions with small models in this process."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rageval.calls.model_info import ModelInfo
from rageval.errors import InputError
from rageval.judges.base import NEEDS_LLM, Embedder, Inquiry, Judge, Quoting, Relevancy, Task
from rageval.judges.local import hypotheses
from rageval.judges.local.adaptation import Adaptation
from rageval.judges.local.consistency import Earlier
from rageval.judges.local.heads import probability, shipped_heads
from rageval.judges.local.hypotheses import Hypothesis, following, hypothesis
from rageval.judges.local.lazy_model import LazyModel, M, Source
from rageval.judges.local.models import Encoder, Entailment, Reranker
from rageval.judges.local.runtimes import extra_for
from rageval.judges.local.scripts import in_one_script
from rageval.judges.local.support import Reader, Reading
from rageval.judges.local.tiers import TIER, revision_of
from rageval.judges.local.weak_spots import weak_spots
from rageval.judges.local.weights import digest
from rageval.score import DECLINES, Evidence
from rageval.text.claims import Claim, Split, split, with_asides
from rageval.text.focus import Focus
from rageval.text.follow_ups import new_in, with_earlier
from rageval.text.passages import quoter
from rageval.text.words import is_english, length, terms

RELEVANCE_MODEL: str = TIER["relevance"]["source"]

_log = logging.getLogger("rageval")
_SHORT_REPLY = 12
"""Words. A reply this short is read after its question."""
_CLAIMS_A_PASSAGE, _TURNS, _FOLLOWS_BOTH = 3, 6, 0.3


class _AnyOf(Claim):
    """A ground truth that lists accepted answers."""


class _ForGroundTruth(list[str]):
    """Passages of a query about a ground truth, which no label was for."""


class LocalJudge(Judge):
    """The default judge. It needs no key and sends nothing anywhere.

    Each model is a name on the Hugging Face hub or a folder. By default English goes to an English
    entailment model and all else to a multilingual one; an `nli_model` is used for everything.
    `relevance_model` is a reranker. The default models run on onnxruntime if it is installed.
    Others run on torch, on a GPU if there is one, and so do all if a torch `device` is named.

    `adapted` is a file from `adapt_judge`. It corrects the verdicts on an answer's claims.
    """

    name = "local"
    _adaptation: Adaptation | None = None

    def __init__(
        self,
        nli_model: Source | None = None,
        relevance_model: Source = RELEVANCE_MODEL,
        *,
        device: str | None = None,
        adapted: Source | None = None,
    ) -> None:
        def default(kind: type[M], job: str) -> LazyModel[M]:
            return LazyModel(kind, TIER[job]["source"], device, TIER[job].get("adapter"))

        if nli_model:
            self._nli = self._english = LazyModel(Entailment, nli_model, device)
        else:
            self._nli, self._english = (default(Entailment, x) for x in ("multilingual", "english"))
        self._reranker = (
            default(Reranker, "relevance")
            if relevance_model == RELEVANCE_MODEL
            else LazyModel(Reranker, relevance_model, device)
        )
        self._encoder = default(Encoder, "embedding")
        self._heads = shipped_heads()
        if adapted is not None:
            self._adaptation = Adaptation.load(adapted)
            if self._adaptation.heads != LocalJudge.settings(self)["heads"]:
                _log.warning("%s was fitted to another local judge. Fit it again.", adapted)

    def models(self) -> Sequence[ModelInfo]:
        return list(dict.fromkeys(each.info for each in self._models()))

    def _models(self) -> Sequence[LazyModel[Any]]:
        return self._english, self._nli, self._reranker, self._encoder

    def settings(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": TIER["version"],
            "heads": digest(TIER["heads"], *filter(None, (m.spec.adapter for m in self._models()))),
            "nli_model": self._nli.source,
            "english_nli_model": self._english.source,
            "relevance_model": self._reranker.source,
            "revisions": [revision_of(each.name) for each in self.models()],
            **({"adapted": self._adaptation.digest} if self._adaptation else {}),
        }

    def prepare(self, task: Task) -> None:
        if task == "rubric":
            raise InputError(NEEDS_LLM)
        if task not in ("entities", "refusal"):
            extra_for((self._reranker if task == "relevancy" else self._nli).spec)
        # Of the two default entailment models, only that of the data's language is downloaded.
        if task in ("support", "usefulness", "consistency") and self._english is self._nli:
            self._nli.load()
        if task == "relevancy":
            self._reranker.load()

    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        async def read() -> Split:
            question, encoder = inquiry.standalone_question or "", await self._encoder.if_at_hand()
            if encoder is None:
                return split(text, question)
            from rageval.judges.local.kinds import sorted_out

            found = await sorted_out(encoder, text, question)
            found.method = f"local classifier on {self._encoder.name}"
            return found

        return await inquiry.once((self._encoder, text), read)

    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        found = await self._verdicts(inquiry, claims, passages, is_reply=len(claims) == 1)
        if self._adaptation and found and not isinstance(passages, _ForGroundTruth):
            return self._adaptation.applied(found, passages, inquiry.question)
        return found

    def _weak_spots(self, verdicts: Sequence[Evidence], passages: Sequence[str]) -> dict[int, str]:
        return weak_spots(verdicts, passages)

    async def compare(
        self, inquiry: Inquiry, claims: Sequence[Claim], reply: str
    ) -> list[Evidence]:
        accepted = hypotheses.alternatives(reply) or [reply]
        passages = _ForGroundTruth(self._as_passage(inquiry, each) for each in accepted)
        return await self.verify(inquiry, claims, passages)

    async def check(self, inquiry: Inquiry, text: str, passages: Sequence[str]) -> list[Evidence]:
        return await self.recall(inquiry, text, [self._as_passage(inquiry, p) for p in passages])

    async def recall(
        self, inquiry: Inquiry, ground_truth: str, passages: Sequence[str]
    ) -> list[Evidence]:
        claims = await self._truths(inquiry, ground_truth)
        return await self.verify(inquiry, claims, _ForGroundTruth(passages)) if claims else []

    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        if claims := await self._truths(inquiry, ground_truth or ""):
            found = await asyncio.gather(*(self._backs(inquiry, claims, p) for p in passages))
            return [replace(each, context_index=at) for at, each in enumerate(found)]
        question = inquiry.standalone_question or ""
        chances = await self._relevance("passage", question, passages)
        return [
            Evidence(
                "",
                chance >= 0.5,
                probability=chance,
                passage=quoter(passages[at])(question),
                context_index=at,
                judge=f"local {self._reranker.name}",
            )
            for at, chance in enumerate(chances)
        ]

    async def relevancy(
        self, inquiry: Inquiry, answer: str, strictness: int, embedder: Callable[[], Embedder]
    ) -> Relevancy:
        judge = f"local {self._reranker.name}"
        method = f"{judge} rates the question and answer directly; it writes no questions"
        if (found := with_asides(answer, await self.split(inquiry, answer), self.name)).declines:
            return Relevancy(0, [], found.method, DECLINES)
        if found.gives_nothing:
            return Relevancy(0, [], found.method, "the answer makes no claim")
        question = inquiry.standalone_question or ""
        whole = with_earlier(question, () if inquiry.rewritten_question else inquiry.history)
        # A reply to "And for children?" that does not name them may be about the adults.
        new = set(terms(new_in(question)))
        asked = {question, whole} if new.isdisjoint(terms(answer)) else {whole}
        chances = [(await self._relevance("answer", each, [answer]))[0] for each in asked]
        doubt = _FOLLOWS_BOTH if new else 0
        chance = round((1 - doubt) * max(chances) + doubt * min(chances), 4)
        verdict = Evidence(
            question, chance >= 0.5, against="question", probability=chance, judge=judge
        )
        return Relevancy(chance, [verdict], method)

    async def consistent(self, inquiry: Inquiry, claims: Sequence[Claim]) -> list[Evidence]:
        texts = [*(each.text for each in claims), *(turn.content for turn in inquiry.history)]
        model = self._english if is_english(texts) else self._nli
        earlier = Earlier(
            partial(self._entail, inquiry, model), inquiry.history, inquiry.question or ""
        )
        clashes = (earlier.clash(each, is_first=each is claims[0]) for each in claims)
        return [
            Evidence(
                claim.text,
                clash < 0.5,
                span=claim.span,
                probability=round(1 - clash, 4),
                passage=passage,
                reason=f"contradiction {clash:.2f}"
                if passage
                else "nothing like it was said before",
                judge=f"local {model.name}",
            )
            for claim, (clash, passage) in zip(claims, await asyncio.gather(*clashes), strict=True)
        ]

    async def _truths(self, inquiry: Inquiry, text: str) -> list[Claim]:
        if hypotheses.alternatives(text):
            return [_AnyOf(text, (0, len(text)))]
        return await self.split(inquiry, text)

    def _as_passage(self, inquiry: Inquiry, reply: str) -> str:
        question = inquiry.standalone_question
        if not question or length(reply) > _SHORT_REPLY:
            return reply
        return hypotheses.after_question(reply, question).replace("? ", ": ", 1)

    async def _backs(self, inquiry: Inquiry, claims: list[Claim], passage: str) -> Evidence:
        """Whether a passage supports any claim. Only the likeliest few are read."""
        there = set(terms(passage))
        shared = [
            len(there.intersection(terms(claim.text))) / (1 + length(claim.text))
            for claim in claims
        ]
        likeliest = sorted(range(len(claims)), key=lambda at: -shared[at])[:_CLAIMS_A_PASSAGE]
        verdicts = await self._verdicts(
            inquiry, [claims[at] for at in likeliest], [passage], is_reply=len(claims) == 1
        )
        best = max(verdicts, key=lambda each: each.probability or 0)
        reason = f"{'supports' if best.verdict else 'does not support'}: {best.text}"
        return replace(best, span=None, reason=reason)

    async def _verdicts(
        self,
        inquiry: Inquiry,
        claims: Sequence[Claim],
        passages: Sequence[str],
        *,
        is_reply: bool,
    ) -> list[Evidence]:
        question = inquiry.standalone_question or ""
        history = () if inquiry.rewritten_question else inquiry.history
        whole = with_earlier(question, history)
        texts = [*(each.text for each in claims), *[question] * is_reply, *passages]
        model = self._english if is_english(texts) else self._nli
        said = [turn.content for turn in inquiry.history if turn.role == "user"][-_TURNS:]
        reader = Reader(
            partial(self._entail, inquiry, model),
            partial(self._likeness, inquiry),
            passages,
            [*said, inquiry.question or ""],
        )

        async def verdict(claim: Claim, others: set[int]) -> Evidence:
            listed = hypotheses.alternatives(claim.text) if isinstance(claim, _AnyOf) else []
            wordings = [
                hypotheses.as_reply(each, question) if question else Hypothesis(each, each)
                for each in listed
            ] or [hypothesis(claim, question, reader.index, is_reply=is_reply)]
            if whole != question:
                wordings = [
                    following(each, question, whole, is_first=claim is claims[0])
                    for each in wordings
                ]
            readings = await asyncio.gather(*(reader.read(each, others) for each in wordings))
            return self._evidence(claim, [each for each in readings if each], model)

        focus = Focus(reader.index, whole.removesuffix(question) or question)
        focus.others(question)
        return await asyncio.gather(*(verdict(each, focus.others(each.text)) for each in claims))

    def _evidence(
        self, claim: Claim, readings: Sequence[Reading], model: LazyModel[Entailment]
    ) -> Evidence:
        judge, heads = f"local {model.name}", self._heads if model.spec.adapter else None
        if not readings:
            reason = "the passages hold no text"
            return Evidence(
                claim.text, False, span=claim.span, probability=0, reason=reason, judge=judge
            )
        best = max(readings, key=lambda each: each.chance(heads))
        chance = round(best.chance(heads), 4)
        quoted = best.premise.passages
        return (partial(Quoting, quoted=quoted) if len(quoted) > 1 else Evidence)(
            claim.text,
            chance >= 0.5,
            span=claim.span,
            probability=chance,
            passage=best.premise.text,
            context_index=best.premise.passages[0],
            reason=best.reason,
            judge=judge,
        )

    async def _entail(
        self, inquiry: Inquiry, model: LazyModel[Entailment], premise: str, claim: str
    ) -> tuple[float, float]:
        async def read() -> tuple[float, float]:
            chances: tuple[float, float] = (await (await model.get())([(premise, claim)]))[0]
            return chances

        return await inquiry.once((model, premise, claim), read)

    async def _likeness(self, inquiry: Inquiry, text: str, others: tuple[str, ...]) -> list[float]:
        if len(others) < 2 or (encoder := await self._encoder.if_at_hand()) is None:
            return []
        vectors = await inquiry.once((self._encoder, others), partial(encoder, others))
        return list((vectors @ (await encoder([text]))[0]).tolist())

    async def _relevance(self, head: str, question: str, texts: Sequence[str]) -> list[float]:
        found = await self._relevance_signals(head, question, texts)
        # The heads are fitted to our own models. Another's logit is taken as it is.
        is_ours = self._reranker.spec.adapter and (head == "passage" or "meaning" in found[0])
        weights = self._heads[head] if is_ours else {"reranker": 4}
        return [round(probability(weights, each), 4) for each in found]

    async def _relevance_signals(
        self, head: str, question: str, texts: Sequence[str]
    ) -> list[dict[str, float]]:
        reranker = await self._reranker.get()
        question, *texts = map(in_one_script, (question, *texts))
        found = [{"reranker": each / 4} for each in await reranker([(question, t) for t in texts])]
        # The reranker knows passages. It underrates a short answer in words of its own.
        is_weighed = head == "answer" and self._reranker.spec.adapter
        if is_weighed and (encoder := await self._encoder.if_at_hand()):
            asked, *vectors = await encoder([question, *texts])
            for signals, vector in zip(found, vectors, strict=True):
                signals["meaning"] = float(asked @ vector)
        return found
