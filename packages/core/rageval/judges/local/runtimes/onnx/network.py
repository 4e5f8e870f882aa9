"""Runs a default model. Its graph is built on first use, and kept beside the hub's cache."""

import asyncio
import contextlib
import json
import os
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

# Its official builds report to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from filelock import FileLock
from huggingface_hub import cached_assets_path
from tokenizers import Tokenizer

from rageval.errors import InputError
from rageval.judges.local.runtimes import Forward, Spec, Tokens
from rageval.judges.local.runtimes.onnx.tensors import Tensors
from rageval.judges.local.runtimes.onnx.workers import workers
from rageval.judges.local.tiers import TIER
from rageval.judges.local.weights import Adapter, digest, downloaded

_WORDS = "embeddings.word_embeddings.weight"


class OnnxNetwork:
    longest = 512

    def __init__(self, spec: Spec, classifier: bool) -> None:
        self._spec, self._folder = spec, downloaded(spec.source)
        self._config = self.settings("config.json")
        self.labels = {int(at): name for at, name in self._config.get("id2label", {}).items()}
        if classifier != bool(self.labels):
            raise InputError(f"{spec.source} is not this kind of model.")
        # These two have one vocabulary, and a tokenizer of that size takes 250 MB.
        is_shared = spec.source == TIER["relevance"]["source"]
        self._tokenizer = _tokenizer(TIER["embedding"]["source"] if is_shared else spec.source)
        self.unknown_id = self._tokenizer.token_to_id("[UNK]") or self._tokenizer.token_to_id(
            "<unk>"
        )
        self._tensors = Tensors(self._folder / "model.safetensors")
        self._session = self._open()

    def encode(self, *texts: str) -> Tokens:
        # A lone surrogate, as a cut emoji leaves in JSON, is no text to the tokenizer.
        first, *second = (text.encode(errors="replace").decode() for text in texts)
        return {"input_ids": self._tokenizer.encode(first, second[0] if second else None).ids}

    def forward(self, inputs: Sequence[Tokens]) -> Sequence[Any]:
        words = (self._tensors.rows(self._full_name(_WORDS), each["input_ids"]) for each in inputs)
        return [self._session.run(None, {"words": each[None]})[0] for each in words]

    async def schedule(self, forward: Forward, inputs: Sequence[Tokens]) -> list[Any]:
        jobs = (workers.submit(partial(forward, [each])) for each in inputs)
        return [each[0] for each in await asyncio.gather(*map(asyncio.wrap_future, jobs))]

    def settings(self, name: str) -> dict[str, Any]:
        path = self._folder / name
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def _full_name(self, name: str) -> str:
        if name.startswith(("embeddings.", "encoder.")) and self.labels:
            return f"{'deberta' if 'deberta' in self._config['model_type'] else 'roberta'}.{name}"
        return name

    def _built(self) -> bytes:
        from rageval.judges.local.runtimes.onnx.graph import build

        adapter = Adapter(self._spec.adapter)

        def weight(name: str) -> Any:
            found = self._tensors.whole(name := self._full_name(name))
            return found if (change := adapter.change(name)) is None else found + change

        return build(self._config, weight)

    def _open(self) -> Any:
        adapters = [self._spec.adapter] if self._spec.adapter else []
        model = f"{self._folder.name}-{'adapted' if adapters else 'plain'}"
        try:
            folder = cached_assets_path("rageval", "graphs", model)
            path = folder / f"{digest('runtimes/onnx/graph.py', *adapters)}.onnx"
            with contextlib.suppress(Exception):  # not there yet, or damaged
                return _session(str(path))
            with FileLock(folder / "lock"):
                with contextlib.suppress(Exception):  # another process may have built it
                    return _session(str(path))
                for older in folder.glob("*.onnx"):
                    older.unlink()
                (unfinished := folder / "unfinished").write_bytes(self._built())
                return _session(str(unfinished.replace(path)))
        except (OSError, ValueError):  # a read-only or full disk, or a file in the folder's place
            return _session(self._built())


@cache
def _tokenizer(source: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(downloaded(source) / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _session(graph: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False  # lengths vary
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # its one kernel is slower than the three
    )
