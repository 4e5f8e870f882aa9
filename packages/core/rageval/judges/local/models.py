"""Loads and runs Hugging Face models. Importing this module imports torch."""

import asyncio
import json
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from transformers.utils import cached_file  # type: ignore[attr-defined]

from rageval.errors import InputError, JudgeError
from rageval.judges.local.batcher import Tokens, batcher
from rageval.judges.local.runtimes.torch import deberta
from rageval.judges.local.runtimes.torch.packing import pack
from rageval.text.words import is_chinese

M = TypeVar("M", bound="Model")

_WINDOW = 512
_FEWEST_TOKENS = 200
_COMMON_CHINESE = "图书馆每周二闭馆，退货运费由买家承担，这种药品应该饭后服用"
_ENTAILMENT = re.compile(
    r"entail(ment|ed)?|supported|consistent|grounded|faithful|label_1|1", re.IGNORECASE
)


class Model:
    """A tokenizer and a network. No input is ever cut to fit."""

    auto_class: Any = transformers.AutoModelForSequenceClassification

    def __init__(self, source: str, device: str) -> None:
        self.source, self.device = source, device
        self.tokenizer = _from_pretrained(_tokenizer, source)
        network, report = _from_pretrained(
            self.auto_class.from_pretrained,
            source,
            dtype=_fastest_type(device),
            output_loading_info=True,
        )
        # transformers fills missing weights at random, which would give confident nonsense.
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise InputError(f"{source} is not this kind of model: it has no {min(missing)}.")
        self.network = network.to(device).eval()
        self.window: int = min(self.tokenizer.model_max_length, _WINDOW)
        self._tokenizing = threading.Lock()
        classifies = hasattr(network, "classifier") and deberta.applies_to(network.config)
        self._fast = deberta.FastDeberta(network) if classifies else None
        if device == "cpu":
            pack(self.network)
        probe = self.tokenizer(_COMMON_CHINESE, add_special_tokens=False)["input_ids"]
        # An English vocabulary has no token for many of these, or spells each as three bytes.
        self._reads_chinese = self.tokenizer.unk_token_id not in probe and len(probe) <= len(
            _COMMON_CHINESE
        )

    def require_language(self, texts: Iterable[str]) -> None:
        if not self._reads_chinese and any(map(is_chinese, texts)):
            raise JudgeError(f"{self.source} cannot read Chinese. Name a multilingual model.")

    def encode(self, *texts: str) -> Tokens:
        with self._tokenizing:
            return dict(self.tokenizer(*texts, verbose=False))

    async def run(self, inputs: Sequence[Tokens]) -> list[Any]:
        return await asyncio.wrap_future(batcher.submit(self._forward, inputs)) if inputs else []

    def _forward(self, inputs: Sequence[Tokens], width: int) -> Sequence[Any]:
        batch = {}
        for key in inputs[0]:
            filler = [self.tokenizer.pad_token_id if key == "input_ids" else 0]
            rows = [each[key] + filler * (width - len(each[key])) for each in inputs]
            batch[key] = torch.tensor(rows, device=self.device)
        with torch.inference_mode():
            outputs: list[Any] = self._outputs(batch).tolist()
        return outputs

    def _outputs(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        logits: torch.Tensor = self._fast(batch) if self._fast else self.network(**batch).logits
        return logits.float()

    async def best_logits(
        self, pairs: Sequence[tuple[str, str]], long_side: int, label: int
    ) -> list[list[float]]:
        """Logits for each pair. One past the window is read in parts, and the best counts."""
        self.require_language(text for pair in pairs for text in pair)
        parts = [self._fitted(pair, long_side) for pair in pairs]
        logits = iter(await self.run([tokens for each in parts for tokens in each]))
        return [
            max((next(logits) for _ in each), key=lambda row: 2 * row[label] - _mean(row))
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

    def __init__(self, source: str, device: str) -> None:
        super().__init__(source, device)
        labels: dict[int, str] = self.network.config.id2label
        positive = [at for at, label in labels.items() if _ENTAILMENT.fullmatch(label)]
        unnamed = len(labels) != 2 and all(re.fullmatch(r"(LABEL_)?\d", x) for x in labels.values())
        if len(positive) != 1 or unnamed:
            raise InputError(
                f"{source} is no entailment model: its labels are {', '.join(labels.values())}. "
                "It needs one called 'entailment' or 'supported'."
            )
        self._entails = positive[0]
        self._contradicts = [at for at, label in labels.items() if "contradict" in label.lower()]

    async def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        """The probabilities of entailment and of contradiction, for each (premise, hypothesis)."""
        rows = await self.best_logits(pairs, long_side=0, label=self._entails)
        chances = torch.tensor(rows).softmax(-1).tolist()
        return [(p[self._entails], sum(p[at] for at in self._contradicts)) for p in chances]


class Reranker(Model):
    """How well does a text answer a query?"""

    def __init__(self, source: str, device: str) -> None:
        super().__init__(source, device)
        if self.network.config.num_labels != 1:
            raise InputError(f"{source} is no reranker: it must give one score for a pair.")

    async def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The logit for each (query, text)."""
        return [row[0] for row in await self.best_logits(pairs, long_side=1, label=0)]


class Encoder(Model):
    """A sentence-transformers model, pooled as its own settings say."""

    auto_class = transformers.AutoModel

    def __init__(self, source: str, device: str) -> None:
        super().__init__(source, device)
        pooling = _settings(source, "1_Pooling/config.json")
        self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        if pooling and not (self._first_token or pooling.get("pooling_mode_mean_tokens")):
            raise InputError(f"{source} pools neither by mean nor by first token.")
        trained = _settings(source, "sentence_bert_config.json").get("max_seq_length")
        self.window = min(self.window, trained or _WINDOW)

    def pieces(self, text: str) -> list[str]:
        """The whole text, in pieces that each fit the window."""
        if len(text) < 20 * self.window and len(self.encode(text)["input_ids"]) <= self.window:
            return [text]
        middle = len(text) // 2
        cut = max(text.rfind(mark, middle // 2, middle) for mark in " 。，") + 1 or middle
        return self.pieces(text[:cut]) + self.pieces(text[cut:])

    def _outputs(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        states: torch.Tensor = self.network(**batch).last_hidden_state.float()
        mask = batch["attention_mask"].unsqueeze(-1)
        return states[:, 0] if self._first_token else (states * mask).sum(1) / mask.sum(1)


_loaded: dict[tuple[type, str, str], Any] = {}
_loading = threading.Lock()


def load(kind: type[M], source: str, device: str | None) -> M:
    """The model, loaded once for the process."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    key = (kind, source, device or str(accelerator or "cpu"))
    with _loading:
        if key not in _loaded:
            try:
                torch.empty(0, device=key[2])
            except (RuntimeError, AssertionError) as error:
                raise InputError(f"The device '{key[2]}' cannot be used: {error}") from error
            _loaded[key] = kind(*key[1:])
    model: M = _loaded[key]
    return model


def _fastest_type(device: str) -> torch.dtype:
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _tokenizer(source: str, **options: Any) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    # Without its files, as after a download cut short, transformers makes one that knows no word.
    if len(tokenizer) < _FEWEST_TOKENS:
        raise ValueError("The files of its tokenizer are missing.")
    return tokenizer


def _from_pretrained(read: Callable[..., Any], source: str, **options: Any) -> Any:
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        # A model that is already here loads quietly, and without asking the hub anything.
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            return read(source, local_files_only=True, **options)
        except (OSError, ValueError):
            if bars:
                logging.enable_progress_bar()  # type: ignore[no-untyped-call]
            return read(source, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model '{source}' could not be loaded: {str(error).splitlines()[0]} Name a model "
            "on the Hugging Face hub, or a folder that holds one."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


def _settings(source: str, name: str) -> dict[str, Any]:
    for offline in (True, False):
        try:
            if path := cached_file(source, name, local_files_only=offline):
                return dict(json.loads(Path(path).read_bytes()))
        except OSError:
            continue
    return {}


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)
