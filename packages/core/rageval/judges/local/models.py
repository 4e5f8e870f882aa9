"""The local models by their job, on any runtime."""

import math
import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from rageval.errors import InputError, JudgeError
from rageval.judges.local.runtimes import Spec, Tokens, load_network
from rageval.text.words import is_chinese

_WINDOW = 512
_COMMON_CHINESE = "图书馆每周二闭馆，退货运费由买家承担，这种药品应该饭后服用"
_ENTAILMENT = re.compile(
    r"entail(ment|ed)?|supported|consistent|grounded|faithful|label_1|1", re.IGNORECASE
)


class Model:
    """A tokenizer and a network. No input is ever cut to fit."""

    classifier = True

    def __init__(self, spec: Spec) -> None:
        self.source, self.network = spec.source, load_network(spec, classifier=self.classifier)
        self.encode, self.window = self.network.encode, min(self.network.longest, _WINDOW)
        probe, frame = (self.encode(text)["input_ids"] for text in (_COMMON_CHINESE, ""))
        # An English vocabulary has no token for many of these, or spells each as three bytes.
        self._reads_chinese = self.network.unknown_id not in probe and len(probe) - len(
            frame
        ) <= len(_COMMON_CHINESE)

    def require_language(self, texts: Iterable[str]) -> None:
        if not self._reads_chinese and any(map(is_chinese, texts)):
            raise JudgeError(f"{self.source} cannot read Chinese. Name a multilingual model.")

    async def run(self, inputs: Sequence[Tokens]) -> list[Any]:
        return await self.network.schedule(self._forward, inputs) if inputs else []

    def _forward(self, inputs: Sequence[Tokens]) -> Sequence[Any]:
        return [self._output(each) for each in self.network.forward(inputs)]

    def _output(self, array: Any) -> Any:
        return array.tolist()

    async def best_logits(
        self, pairs: Sequence[tuple[str, str]], long_side: int, label: int
    ) -> list[list[float]]:
        """Logits for each pair. One past the window is read in parts, and the best counts."""
        self.require_language(text for pair in pairs for text in pair)
        parts = [self._fitted(pair, long_side) for pair in pairs]
        logits = iter(await self.run([tokens for each in parts for tokens in each]))
        return [
            max((next(logits) for _ in each), key=lambda row: 2 * row[label] - fmean(row))
            for each in parts
        ]

    def _fitted(self, pair: tuple[str, str], long_side: int) -> list[Tokens]:
        tokens = self.encode(*pair)
        if len(tokens["input_ids"]) <= self.window:
            return [tokens]
        text = pair[long_side]
        if len(text) < 64:
            raise JudgeError(f"A claim or question is too long for {self.source} to read whole.")
        size = len(text) * 3 // 5
        halves = [
            (half, pair[1]) if long_side == 0 else (pair[0], half)
            for half in (text[:size], text[-size:])
        ]
        return [part for half in halves for part in self._fitted(half, long_side)]


class Entailment(Model):
    """Does a premise entail a hypothesis? Takes three-way NLI and two-way grounding models."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        labels = self.network.labels
        positive = [at for at, label in labels.items() if _ENTAILMENT.fullmatch(label)]
        unnamed = len(labels) != 2 and all(re.fullmatch(r"(LABEL_)?\d", x) for x in labels.values())
        if len(positive) != 1 or unnamed:
            raise InputError(
                f"{self.source} is no entailment model: its labels are "
                f"{', '.join(labels.values())}. It needs one called 'entailment' or 'supported'."
            )
        self._entails = positive[0]
        self._contradicts = [at for at, label in labels.items() if "contradict" in label.lower()]

    async def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        """The probabilities of entailment and of contradiction, for each (premise, hypothesis)."""
        rows = await self.best_logits(pairs, long_side=0, label=self._entails)
        chances = map(_softmax, rows)
        return [(p[self._entails], sum(p[at] for at in self._contradicts)) for p in chances]


class Reranker(Model):
    """How well does a text answer a query?"""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        if len(self.network.labels) != 1:
            raise InputError(f"{self.source} is no reranker: it must give one score for a pair.")

    async def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The logit for each (query, text)."""
        return [row[0] for row in await self.best_logits(pairs, long_side=1, label=0)]


class Encoder(Model):
    """A sentence-transformers model, pooled as its own settings say."""

    classifier = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        pooling = self.network.settings("1_Pooling/config.json")
        self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        if pooling and not (self._first_token or pooling.get("pooling_mode_mean_tokens")):
            raise InputError(f"{self.source} pools neither by mean nor by first token.")
        trained = self.network.settings("sentence_bert_config.json").get("max_seq_length")
        self.window = min(self.window, trained or _WINDOW)

    def pieces(self, text: str) -> list[str]:
        """The whole text, in pieces that each fit the window."""
        if len(text) < 20 * self.window and len(self.encode(text)["input_ids"]) <= self.window:
            return [text]
        middle = len(text) // 2
        cut = max(text.rfind(mark, middle // 2, middle) for mark in " 。，") + 1 or middle
        return self.pieces(text[:cut]) + self.pieces(text[cut:])

    async def __call__(self, texts: Sequence[str], *, layers: bool = False) -> Any:
        """A vector for each text. With `layers`, several: the last layer's comes first."""
        import numpy as np

        from rageval.judges.vectors import pooled

        pieces = [self.pieces(text) for text in texts]
        found = await self.run([self.encode(piece) for each in pieces for piece in each])
        depths = range(len(found[0]) if layers else 1)
        vectors = [pooled(pieces, [each[depth] for each in found]) for depth in depths]
        return np.stack(vectors, axis=1) if layers else vectors[0]

    def _output(self, array: Any) -> Any:
        return array[:, 0].copy() if self._first_token else array.mean(1)


def _softmax(logits: Sequence[float]) -> list[float]:
    weights = [math.exp(each - max(logits)) for each in logits]
    return [each / sum(weights) for each in weights]
