"""Puts a judge's questions to a language model.

What shares a request is fixed here, not by which metrics were chosen, so adding a metric cannot
change another's score.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from rageval.calls.failures import TooLongError, TruncatedError
from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import Price
from rageval.judges.base import Embedder, Inquiry, Judge, Relevancy
from rageval.judges.llm import forms
from rageval.judges.llm.chat import ChatModel, OpenAIChat
from rageval.judges.llm.client import Asker
from rageval.judges.llm.endpoint import Endpoint
from rageval.judges.llm.forms import Form, Ruling, numbered
from rageval.judges.llm.framework_models import UNNAMED, address_in
from rageval.judges.llm.overflow import MOST_ITEMS, Part, over_items, over_parts
from rageval.score import Evidence
from rageval.text.claims import Claim, statements, with_asides
from rageval.text.entities import mentions
from rageval.text.filler import may_decline
from rageval.text.follow_ups import exchanges
from rageval.text.reader import VERSION

_HISTORY_TURNS = 6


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
        flags = []

        async def ask(some: Sequence[Claim]) -> list[Claim]:
            data = {**_asked(inquiry), "sentences": _keyed("S", (each.text for each in some))}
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
        found = with_asides(text, await over_items(whole, ask) if whole else [], self.name)
        found.declines |= bool(flags) and all(flags)
        return found

    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        return await self._verify(inquiry, claims, passages, {})

    async def review(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str], source: str
    ) -> list[Evidence]:
        background = _asked(inquiry) | ({"source": source} if source else {})
        return await self._verify(inquiry, claims, passages, background)

    async def _verify(
        self,
        inquiry: Inquiry,
        claims: Sequence[Claim],
        passages: Sequence[str],
        background: dict[str, Any],
        prompt: str = "verify",
    ) -> list[Evidence]:
        prompts = [prompt, "background"] if background and prompt == "verify" else [prompt]
        # One passage is enough to support a claim, or to contradict it.
        decide = _most_favourable if prompt == "verify" else _least_favourable

        async def ask(some: Sequence[Claim]) -> list[Evidence]:
            async def against(parts: Sequence[Part]) -> list[Evidence]:
                data = {"passages": _passages(parts), "claims": _keyed("C", (c.text for c in some))}
                form = Form(numbered("C", len(some), forms.SUPPORT))
                rulings = (await self.asker.ask(inquiry, prompts, data | background, form)).values()
                return [self._support(*pair, parts) for pair in zip(some, rulings, strict=True)]

            groups = await over_parts(_parts(passages), against)
            return [decide(verdicts) for verdicts in zip(*groups, strict=True)]

        return await over_items(claims, ask)

    async def check(self, inquiry: Inquiry, text: str, passages: Sequence[str]) -> list[Evidence]:
        if together := await self._together(inquiry, text, passages, rate_passages=False):
            return together[0]
        return await super().check(inquiry, text, passages)

    async def recall(
        self, inquiry: Inquiry, ground_truth: str, passages: Sequence[str]
    ) -> list[Evidence]:
        if together := await self._together(inquiry, ground_truth, passages, rate_passages=True):
            return together[0]
        return await super().check(inquiry, ground_truth, passages)

    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        if ground_truth and (
            together := await self._together(inquiry, ground_truth, passages, rate_passages=True)
        ):
            return together[1]
        prompts, aim = ["usefulness"], {}
        if ground_truth:
            prompts, aim = [*prompts, "usefulness_for_ground_truth"], {"sentences": ground_truth}

        async def rate(parts: Sequence[Part]) -> list[Evidence]:
            data = {"passages": _passages(parts), **_asked(inquiry), **aim}
            form = Form(numbered("P", len(parts), forms.USEFULNESS))
            rulings = (await self.asker.ask(inquiry, prompts, data, form)).values()
            return [self._use(*pair) for pair in zip(parts, rulings, strict=True)]

        async def ask(parts: Sequence[Part]) -> list[Evidence]:
            return [verdict for group in await over_parts(parts, rate) for verdict in group]

        by_passage: dict[int | None, list[Evidence]] = {}
        for verdict in await over_items(_parts(passages), ask):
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

    async def _together(
        self, inquiry: Inquiry, text: str, passages: Sequence[str], *, rate_passages: bool
    ) -> tuple[list[Evidence], list[Evidence]] | None:
        """Claims, their verdicts and the passages' use from one request, if it all fits in one."""
        whole, parts = statements(text), _parts(passages)
        prompts, slots = ["check"], numbered("S", len(whole), forms.CHECKED_CLAIMS)
        if rate_passages:
            prompts.append("usefulness_for_ground_truth")
            slots |= numbered("P", len(parts), forms.USEFULNESS)
        data = {"passages": _passages(parts), **_asked(inquiry)}
        data["sentences"] = _keyed("S", (each.text for each in whole))
        if whole and len(slots) <= MOST_ITEMS:
            with contextlib.suppress(TooLongError, TruncatedError):
                found = list((await self.asker.ask(inquiry, prompts, data, Form(slots))).values())
                claims = [
                    self._support(
                        Claim(ruling.claim or sentence.text, sentence.span), ruling, parts
                    )
                    for sentence, rulings in zip(whole, found, strict=False)
                    for ruling in rulings
                ]
                uses = zip(parts, found[len(whole) :], strict=False)
                return claims, [self._use(*pair) for pair in uses]
        return None

    def _support(self, claim: Claim, ruling: Ruling, parts: Sequence[Part]) -> Evidence:
        cited = (
            parts[ruling.passage - 1] if ruling.passage and ruling.passage <= len(parts) else None
        )
        return Evidence(
            claim.text,
            ruling.verdict,
            span=claim.span,
            passage=cited.quote(claim.text) if cited else None,
            context_index=cited.passage if cited else None,
            reason=ruling.reason,
            judge=self.name,
        )

    def _use(self, part: Part, ruling: Ruling) -> Evidence:
        return Evidence(
            "", ruling.verdict, context_index=part.passage, reason=ruling.reason, judge=self.name
        )


def _asked(inquiry: Inquiry) -> dict[str, Any]:
    known = {
        "history": [turn._asdict() for turn in inquiry.history[-_HISTORY_TURNS:]],
        "question": inquiry.question,
        "question_rewritten": inquiry.rewritten_question,
    }
    return {key: value for key, value in known.items() if value}


def _parts(passages: Sequence[str]) -> list[Part]:
    return [Part(*each) for each in enumerate(passages)]


def _passages(parts: Sequence[Part]) -> dict[str, str]:
    return _keyed("P", (part.text for part in parts))


def _keyed(letter: str, texts: Iterable[str]) -> dict[str, str]:
    return {f"{letter}{number}": text for number, text in enumerate(texts, 1)}


def _least_favourable(verdicts: Sequence[Evidence]) -> Evidence:
    return min(verdicts, key=lambda each: bool(each.verdict))


def _most_favourable(verdicts: Sequence[Evidence]) -> Evidence:
    return max(verdicts, key=lambda each: bool(each.verdict))
