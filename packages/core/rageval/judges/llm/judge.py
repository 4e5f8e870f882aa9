"""Puts a judge's questions to a language model.

What shares a request is fixed here, not by which metrics were chosen, so adding a metric cannot
change another's score.
"""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal, NamedTuple

from rageval.calls.failures import TooLongError, TruncatedError
from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import Price
from rageval.judges.base import Embedder, Inquiry, Judge, Quoting, Relevancy
from rageval.judges.llm import forms
from rageval.judges.llm.chat import ChatModel, OpenAIChat
from rageval.judges.llm.client import Asker
from rageval.judges.llm.data import as_parts, keyed, passage_data, question_data, sentence_data
from rageval.judges.llm.endpoint import Endpoint
from rageval.judges.llm.forms import Form, Ruling, numbered
from rageval.judges.llm.framework_models import UNNAMED, address_in
from rageval.judges.llm.overflow import MOST_ITEMS, Part, over_items, over_parts
from rageval.score import Evidence
from rageval.text.claims import Claim, Split, statements, with_asides
from rageval.text.entities import mentions
from rageval.text.filler import may_decline
from rageval.text.follow_ups import exchanges
from rageval.text.reader import VERSION

_MOST_QUOTED = 3
_Also = Literal["declines", "uses"] | None


class _Together(NamedTuple):
    claims: list[Evidence]
    uses: list[Evidence]
    declines: bool


class LLMJudge(Judge):
    """A judge on any OpenAI-compatible endpoint.

    Args:
        model: The model's name there.
        base_url: By default OPENAI_BASE_URL, else OpenAI's. `api_key` is by default OPENAI_API_KEY.
        client: In place of those two, your own `OpenAI` or `AzureOpenAI` client, blocking or async.
        timeout: Seconds for one request.
        parameters: They go into every request's body, but "extra_headers" into its headers.
        language: That of the prompts, for metrics that were not adapted to one.
        price: US dollars per million (prompt, completion) tokens. By default the list price.
        requests_per_minute: A limit for the whole process, as is `tokens_per_minute`.
    """

    relevancy_needs_embeddings = True
    _bypasses_verify = True

    def __init__(
        self,
        model: str | ChatModel,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        timeout: float = 120,
        parameters: Mapping[str, Any] | None = None,
        language: str | None = None,
        price: Price | None = None,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
    ) -> None:
        if isinstance(model, str):
            model = OpenAIChat(
                model, Endpoint(base_url, api_key, client, timeout), parameters or {}
            )
        self.language = language
        self.name = f"LLM {model.name}"
        limits = requests_per_minute, tokens_per_minute
        self.asker = Asker(model, ModelInfo(model.name, address_in(model.identity), price, *limits))

    def models(self) -> Sequence[ModelInfo]:
        return [replace(self.asker.info, language=self.language or "english")]

    def settings(self) -> dict[str, Any]:
        identity = {key: value for key, value in self.asker.chat.identity.items() if key != UNNAMED}
        return {"name": self.name, "model": self.asker.chat.name, "reader": VERSION, **identity}

    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        flags: list[object] = []

        async def ask(some: Sequence[Claim]) -> list[Claim]:
            data = {**question_data(inquiry), **sentence_data(some, whole)}
            prompts, slots = ["split"], numbered("S", len(some), forms.CLAIMS)
            if any(may_decline(each.text) for each in some):
                prompts, slots = [*prompts, "declines"], slots | {"declines": forms.ASIDE_FLAG}
            found = await self.asker.ask(inquiry, prompts, data, Form(slots))
            flags.append(found.get("declines"))
            return [
                Claim(claim, sentence.span)
                for sentence, claims in zip(some, found.values(), strict=False)
                for claim in claims
            ]

        whole = statements(text)
        return self._as_split(text, await over_items(whole, ask) if whole else [], flags)

    async def _examine(
        self, inquiry: Inquiry, answer: str, passages: Sequence[str]
    ) -> tuple[list[Claim], list[Evidence]] | None:
        whole, verdicts, flags = statements(answer), list[Evidence](), list[bool]()
        size = math.ceil(len(whole) / (math.ceil(len(whole) / MOST_ITEMS) or 1)) or 1
        for at in range(0, len(whole), size):
            some = whole[at : at + size]
            if not (found := await self._together(inquiry, some, whole, passages, "declines")):
                return None
            verdicts, flags = verdicts + found.claims, [*flags, found.declines]
        claims = [Claim(each.text, each.span or (0, 0)) for each in verdicts]
        return self._as_split(answer, claims, flags), verdicts

    def _as_split(self, text: str, claims: list[Claim], declines: Sequence[object]) -> Split:
        found = with_asides(text, claims, self.name)
        found.declines |= bool(declines) and all(declines)
        return found

    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        return await self._verify(inquiry, claims, passages, question_data(inquiry))

    async def review(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str], source: str
    ) -> list[Evidence]:
        background = {**question_data(inquiry), "source": source}
        return await self._verify(inquiry, claims, passages, background)

    async def _verify(
        self,
        inquiry: Inquiry,
        claims: Sequence[Claim],
        passages: Sequence[str],
        background: dict[str, Any],
        prompt: str = "verify",
    ) -> list[Evidence]:
        prompts = [prompt, *["background"] * bool(background.keys() & {"history", "source"})]
        # One passage is enough to support a claim, or to contradict it.
        decide = _most_favourable if prompt == "verify" else _least_favourable

        async def ask(some: Sequence[Claim]) -> list[Evidence]:
            async def against(parts: Sequence[Part]) -> list[Evidence]:
                data = {
                    "passages": passage_data(parts),
                    **{k: v for k, v in background.items() if v},
                }
                data["claims"] = keyed("C", (each.text for each in some))
                form = Form(numbered("C", len(some), forms.SUPPORT))
                rulings = (await self.asker.ask(inquiry, prompts, data, form)).values()
                return [self._support(*pair, parts) for pair in zip(some, rulings, strict=True)]

            groups = await over_parts(as_parts(passages), against)
            return [decide(verdicts) for verdicts in zip(*groups, strict=True)]

        return await over_items(claims, ask)

    async def check(self, inquiry: Inquiry, text: str, passages: Sequence[str]) -> list[Evidence]:
        if together := await self._of_truth(inquiry, text, passages, None):
            return together.claims
        return await super().check(inquiry, text, passages)

    async def recall(
        self, inquiry: Inquiry, ground_truth: str, passages: Sequence[str]
    ) -> list[Evidence]:
        if together := await self._of_truth(inquiry, ground_truth, passages, "uses"):
            return together.claims
        return await super().check(inquiry, ground_truth, passages)

    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        if ground_truth and (
            together := await self._of_truth(inquiry, ground_truth, passages, "uses")
        ):
            return together.uses
        prompts, aim = ["usefulness"], {}
        if ground_truth:
            prompts, aim = [*prompts, "usefulness_for_ground_truth"], {"sentences": ground_truth}

        async def rate(parts: Sequence[Part]) -> list[Evidence]:
            data = {"passages": passage_data(parts), **question_data(inquiry), **aim}
            form = Form(numbered("P", len(parts), forms.USEFULNESS))
            rulings = (await self.asker.ask(inquiry, prompts, data, form)).values()
            return [self._use(*pair) for pair in zip(parts, rulings, strict=True)]

        async def ask(parts: Sequence[Part]) -> list[Evidence]:
            return [verdict for group in await over_parts(parts, rate) for verdict in group]

        by_passage: dict[int | None, list[Evidence]] = {}
        for verdict in await over_items(as_parts(passages), ask):
            by_passage.setdefault(verdict.context_index, []).append(verdict)
        return [_most_favourable(verdicts) for verdicts in by_passage.values()]

    async def relevancy(
        self, inquiry: Inquiry, answer: str, strictness: int, embedder: Callable[[], Embedder]
    ) -> Relevancy:
        form = Form({**numbered("Q", strictness, forms.TEXT), "noncommittal": forms.FLAG})
        data = {"answer": answer, "questions_to_write": strictness}
        *written, evasive = (await self.asker.ask(inquiry, ["questions"], data, form)).values()
        questions = [question for question in written if question]
        if evasive or not questions:
            return Relevancy(0, [], self.name, "the answer declines or evades the question")
        model = embedder()
        cosines = await model.cosines(inquiry, inquiry.standalone_question or "", questions)
        evidence = [
            Evidence(question, against="question", reason=f"cosine {cosine:.3f}", judge=self.name)
            for question, cosine in zip(questions, cosines, strict=True)
        ]
        method = f"questions written by {self.name}, compared by {model.name}"
        return Relevancy(min(max(fmean(cosines), 0), 1), evidence, method)

    async def entities(self, inquiry: Inquiry, text: str) -> list[str]:
        form = Form({"entities": forms.TEXTS})
        found = (await self.asker.ask(inquiry, ["entities"], {"text": text}, form))["entities"]
        # One that the model reworded or made up would count against the contexts.
        return [each for each in dict.fromkeys(found) if mentions(text, each)]

    async def consistent(self, inquiry: Inquiry, claims: Sequence[Claim]) -> list[Evidence]:
        earlier = [
            f"User: {asked}\nAssistant: {said}" for asked, said in exchanges(inquiry.history)
        ]
        verdicts = await self._verify(
            inquiry, claims, earlier, {"question": inquiry.question}, "consistent"
        )
        return [replace(each, context_index=None) for each in verdicts]

    async def meets(self, inquiry: Inquiry, criterion: str, shown: Mapping[str, Any]) -> Evidence:
        form = Form({"reason": forms.TEXT, "met": forms.FLAG})
        found = await self.asker.ask(inquiry, ["rubric"], shown, form, f"\n{criterion}")
        return Evidence(criterion, found["met"], reason=found["reason"], judge=self.name)

    async def grades(
        self, inquiry: Inquiry, criterion: str, levels: Mapping[str, str], shown: Mapping[str, Any]
    ) -> Evidence:
        form = Form({"reason": forms.TEXT, "level": forms.one_of(list(levels))})
        scale = "".join(f"\n{name}: {text}" for name, text in levels.items() if text)
        found = await self.asker.ask(inquiry, ["levels"], shown, form, f"\n{criterion}\n{scale}")
        return Evidence(found["level"], reason=found["reason"], judge=self.name)

    async def _of_truth(
        self, inquiry: Inquiry, text: str, passages: Sequence[str], also: _Also
    ) -> _Together | None:
        whole = statements(text)
        fits = 0 < len(whole) <= MOST_ITEMS - len(passages) * bool(also)
        return await self._together(inquiry, whole, whole, passages, also) if fits else None

    async def _together(
        self,
        inquiry: Inquiry,
        some: Sequence[Claim],
        whole: Sequence[Claim],
        passages: Sequence[str],
        also: _Also,
    ) -> _Together | None:
        """Some sentences' claims and verdicts from one request, if it all fits in one.

        The answer's request and the ground truth's are alike until the passages end, and go in
        turn, so that the second finds those in the provider's prefix cache.
        """
        parts, slots = as_parts(passages), numbered("S", len(some), forms.CHECKED_CLAIMS)
        prompts = ["split", "check", "verify", *["background"] * bool(inquiry.history)]
        data = {
            "passages": passage_data(parts),
            **question_data(inquiry),
            **sentence_data(some, whole),
        }
        if also == "declines" and any(may_decline(each.text) for each in some):
            prompts, slots = [*prompts, "declines"], slots | {"declines": forms.ASIDE_FLAG}
        uses = numbered("P", len(parts), forms.USEFULNESS)
        if also == "uses":
            slots |= uses
            data["rating"] = await self.asker.instructions(inquiry, "usefulness_for_ground_truth")
        turn = await inquiry.once((self, *passages), _new_lock)
        try:
            async with turn:
                found = await self.asker.ask(inquiry, prompts, data, Form(slots))
        except (TooLongError, TruncatedError):
            return None
        claims = [
            self._support(Claim(ruling.claim or sentence.text, sentence.span), ruling, parts)
            for sentence, rulings in zip(some, found.values(), strict=False)
            for ruling in rulings
        ]
        rated = [
            self._use(p, found[key]) for p, key in zip(parts, uses, strict=True) if key in found
        ]
        return _Together(claims, rated, bool(found.get("declines")))

    def _support(self, claim: Claim, ruling: Ruling, parts: Sequence[Part]) -> Evidence:
        cited = [parts[number - 1] for number in ruling.passages if 0 < number <= len(parts)]
        found = Evidence(
            claim.text,
            ruling.verdict,
            span=claim.span,
            passage=" … ".join(each.quote(claim.text) for each in cited[:_MOST_QUOTED]) or None,
            context_index=cited[0].passage if cited else None,
            reason=ruling.reason,
            judge=self.name,
        )
        quoted = tuple(dict.fromkeys(each.passage for each in cited))
        return Quoting(**vars(found), quoted=quoted) if quoted[1:] else found

    def _use(self, part: Part, ruling: Ruling) -> Evidence:
        return Evidence(
            "", ruling.verdict, context_index=part.passage, reason=ruling.reason, judge=self.name
        )


async def _new_lock() -> asyncio.Lock:
    return asyncio.Lock()


def _least_favourable(verdicts: Sequence[Evidence]) -> Evidence:
    return min(verdicts, key=lambda each: bool(each.verdict))


def _most_favourable(verdicts: Sequence[Evidence]) -> Evidence:
    def rank(each: Evidence) -> tuple[bool, bool]:
        return bool(each.verdict), (each.reason or "").startswith(forms.CONTRADICTED)

    return max(verdicts, key=rank)
