"""Loads and runs a Hugging Face model. Importing this module imports torch."""

import asyncio
import json
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file  # type: ignore[attr-defined]

from rageval.errors import InputError
from rageval.judges.local.runtimes import Forward, Spec, Tokens
from rageval.judges.local.runtimes.torch import deberta
from rageval.judges.local.runtimes.torch.batcher import PAD_TO, batcher
from rageval.judges.local.runtimes.torch.packing import pack
from rageval.judges.local.tiers import default_named
from rageval.judges.local.weights import Adapter, downloaded

_FEWEST_TOKENS = 200


class TorchNetwork:
    def __init__(self, spec: Spec, classifier: bool) -> None:
        self._classifier, self._device = classifier, _usable(spec.device)
        self._source = str(downloaded(spec.source)) if default_named(spec.source) else spec.source
        self._tokenizer = _from_pretrained(_tokenizer, self._source)
        kind: Any = (
            transformers.AutoModelForSequenceClassification
            if classifier
            else transformers.AutoModel
        )
        options = {"dtype": _fastest_type(self._device)}
        network, report = _from_pretrained(
            kind.from_pretrained, self._source, output_loading_info=True, **options
        )
        # transformers fills missing weights at random, which would give confident nonsense.
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise InputError(f"{spec.source} is not this kind of model: it has no {min(missing)}.")
        adapter = Adapter(spec.adapter)
        for name, weight in network.named_parameters():
            if (change := adapter.change(name)) is not None:
                weight.data += torch.from_numpy(change)
        self._network = network.to(self._device).eval()
        self._fast = (
            deberta.FastDeberta(network)
            if classifier and deberta.applies_to(network.config)
            else None
        )
        if self._device == "cpu":
            pack(network)
        self._tokenizing = threading.Lock()
        self.labels: dict[int, str] = network.config.id2label
        self.longest: int = self._tokenizer.model_max_length
        self.unknown_id = self._tokenizer.unk_token_id

    def encode(self, *texts: str) -> Tokens:
        with self._tokenizing:
            return dict(self._tokenizer(*texts, verbose=False))

    def forward(self, inputs: Sequence[Tokens]) -> Sequence[Any]:
        sizes = [len(each["input_ids"]) for each in inputs]
        width, given = -(-max(sizes) // PAD_TO) * PAD_TO, {}
        for key in inputs[0]:
            filler = [self._tokenizer.pad_token_id if key == "input_ids" else 0]
            rows = [each[key] + filler * (width - len(each[key])) for each in inputs]
            given[key] = torch.tensor(rows, device=self._device)
        with torch.inference_mode():
            if self._classifier:
                output = self._fast(given) if self._fast else self._network(**given)[0]
            else:
                found = self._network(**given, output_hidden_states=True)
                output = torch.stack([found[0], *found.hidden_states[-4::-3]], dim=1)
        arrays = list(output.float().cpu().numpy())
        return (
            arrays if self._classifier else [a[:, :n] for a, n in zip(arrays, sizes, strict=True)]
        )

    async def schedule(self, forward: Forward, inputs: Sequence[Tokens]) -> list[Any]:
        return await asyncio.wrap_future(batcher.submit(forward, inputs))

    def settings(self, name: str) -> dict[str, Any]:
        for offline in (True, False):
            try:
                if path := cached_file(self._source, name, local_files_only=offline):
                    return dict(json.loads(Path(path).read_bytes()))
            except OSError:
                continue
        return {}


def _usable(device: str | None) -> str:
    device = device or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device '{device}' cannot be used: {error}") from error
    return device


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
