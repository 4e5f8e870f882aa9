"""Answers a judge's questions with small models in this process."""

import asyncio
import importlib.util
import math
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from rageval.errors import InputError, install_hint
from rageval.judges.base import Embedder, Inquiry, Judge, Relevancy, Task
from rageval.judges.local.support import hypothesis, supports
from rageval.score import Evidence
from rageval.text.claims import Claim, split_claims
from rageval.text.passages import closest_sentences
from rageval.threads import in_thread

if TYPE_CHECKING:
    from rageval.judges.local.models import Encoder, Entailment, Reranker

NLI_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
RELEVANCE_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Source = str | os.PathLike[str]


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def require_installed() -> None:
    if not is_installed():
        raise InputError(
            f"The local models are not installed. Run {install_hint('local')}, or name "
            "models on an endpoint with llm= and embeddings= (--llm, --embeddings)."
        )


class _OnDemand:
    """A model that is downloaded and loaded when it is first needed."""

    def __init__(self, kind: str, source: Source, device: str | None) -> None:
        self.source = os.path.expanduser(source)
        self.name = os.path.basename(self.source.rstrip("/\\"))
        self._kind, self._device = kind, device
        self._model: Any = None

    def load(self) -> Any:
        if self._model is None:
            require_installed()
            from rageval.judges.local import models

            self._model = models.load(getattr(models, self._kind), self.source, self._device)
        return self._model

    async def get(self) -> Any:
        return self._model or await in_thread(self.load)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None}


class LocalJudge(Judge):
    """The default judge. It needs no key and sends nothing anywhere.

    Each model is a name on the Hugging Face hub or a folder. `device` is a torch device; by
    default, a GPU if there is one.
    """

    name = "local"

    def __init__(
        self,
        nli_model: Source = NLI_MODEL,
        relevance_model: Source = RELEVANCE_MODEL,
        *,
        device: str | None = None,
    ) -> None:
        self._nli = _OnDemand("Entailment", nli_model, device)
        self._reranker = _OnDemand("Reranker", relevance_model, device)

    def settings(self) -> dict[str, Any]:
        models = {"nli_model": self._nli.source, "relevance_model": self._reranker.source}
        return {"name": self.name, "version": 1, **models}

    def prepare(self, task: Task) -> None:
        if task in ("support", "usefulness"):
            self._nli.load()
        if task in ("relevancy", "usefulness"):
            self._reranker.load()

    async def split(self, inquiry: Inquiry, text: str) -> list[Claim]:
        return split_claims(text)

    async def verify(
        self, inquiry: Inquiry, claims: Sequence[Claim], passages: Sequence[str]
    ) -> list[Evidence]:
        question = inquiry.standalone_question if len(claims) == 1 else None
        hypotheses = [hypothesis(claim.text, question) for claim in claims]
        found = await supports(cast("Entailment", await self._nli.get()), hypotheses, passages)
        return [
            Evidence(
                claim.text,
                support.probability >= 0.5,
                span=claim.span,
                probability=round(support.probability, 4),
                passage=support.passage,
                context_index=support.index,
                reason=support.reason,
                judge=f"local {self._nli.name}",
            )
            for claim, support in zip(claims, found, strict=True)
        ]

    async def usefulness(
        self, inquiry: Inquiry, ground_truth: str | None, passages: Sequence[str]
    ) -> list[Evidence]:
        if ground_truth and (claims := split_claims(ground_truth)):
            checks = (self.verify(inquiry, claims, [passage]) for passage in passages)
            bests = [
                max(verdicts, key=lambda each: each.probability or 0)
                for verdicts in await asyncio.gather(*checks)
            ]
            return [
                Evidence(
                    "",
                    best.verdict,
                    probability=best.probability,
                    passage=best.passage,
                    context_index=at,
                    reason=f"{'supports' if best.verdict else 'does not support'}: {best.text}",
                    judge=best.judge,
                )
                for at, best in enumerate(bests)
            ]
        question = inquiry.standalone_question or ""
        chances = await self._answers(question, passages)
        return [
            Evidence(
                "",
                chance >= 0.5,
                probability=chance,
                passage=closest_sentences(passages[at], question),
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
        if not split_claims(answer):
            return Relevancy(0, [], method, "the answer makes no claim")
        question = inquiry.standalone_question or ""
        (chance,) = await self._answers(question, [answer])
        verdict = Evidence(
            question, chance >= 0.5, against="question", probability=chance, judge=judge
        )
        return Relevancy(chance, [verdict], method)

    async def _answers(self, question: str, texts: Sequence[str]) -> list[float]:
        reranker = cast("Reranker", await self._reranker.get())
        logits = await reranker([(question, text) for text in texts])
        return [round(1 / (1 + math.exp(-logit)), 4) for logit in logits]


class LocalEmbeddings(Embedder):
    """A sentence-transformers model, from the Hugging Face hub or a folder."""

    def __init__(self, model: Source = EMBEDDING_MODEL, *, device: str | None = None) -> None:
        self._encoder = _OnDemand("Encoder", model, device)
        self.name = f"local {self._encoder.name}"

    def prepare(self) -> None:
        self._encoder.load()

    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        from rageval.judges.vectors import pooled

        encoder = cast("Encoder", await self._encoder.get())
        pieces = [encoder.pieces(text) for text in texts]
        return pooled(
            pieces, await encoder.run([encoder.encode(p) for each in pieces for p in each])
        )
