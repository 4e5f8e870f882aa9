"""What runs a local model's network. Windows and pooling lie above it."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from rageval.errors import InputError, install_hint
from rageval.judges.local.tiers import default_named

Tokens = dict[str, list[int]]
Forward = Callable[[Sequence[Tokens]], Sequence[Any]]

_NEEDS = {"cpu": ("onnxruntime", "onnx", "tokenizers"), "local": ("torch", "transformers")}


class Spec(NamedTuple):
    source: str
    device: str | None = None
    adapter: str | None = None
    """The file of our own weights that is added to the model's."""


class Network(Protocol):
    labels: dict[int, str]
    longest: int
    """The most tokens that it takes."""
    unknown_id: int | None

    def encode(self, *texts: str) -> Tokens:
        """The tokens of a text, or of a pair."""

    def forward(self, inputs: Sequence[Tokens]) -> Sequence[Any]:
        """An array for each input: a classifier's logits, or an encoder's state for each token.

        An encoder gives those of its last layer and of every third before it, as the first axis.
        """

    async def schedule(self, forward: Forward, inputs: Sequence[Tokens]) -> list[Any]:
        """Has `forward` called off the event loop, on batches of the size that suits it."""

    def settings(self, name: str) -> dict[str, Any]:
        """A JSON file that came with the model, or nothing."""


def is_installed(*extras: str) -> bool:
    return any(all(map(importlib.util.find_spec, _NEEDS[each])) for each in extras or _NEEDS)


def require_installed() -> None:
    if not is_installed():
        raise InputError(
            f"The local models are not installed. Run {install_hint('cpu')}, or name "
            "models on an endpoint with llm= and embeddings= (--llm, --embeddings)."
        )


def extra_for(spec: Spec) -> str:
    """That of the runtime which will run this model. It is an error if none can."""
    is_default = default_named(spec.source) is not None
    if is_default and spec.device in (None, "cpu"):
        require_installed()
        return next(filter(is_installed, ("local", "cpu") if spec.device else ("cpu", "local")))
    if not is_installed("local"):
        what = f"The device '{spec.device}'" if is_default else f"The model '{spec.source}'"
        raise InputError(f"{what} needs torch. Run {install_hint('local')}.")
    return "local"


def load_network(spec: Spec, *, classifier: bool) -> Network:
    if extra_for(spec) == "cpu":
        from rageval.judges.local.runtimes.onnx.network import OnnxNetwork

        return OnnxNetwork(spec, classifier)
    from rageval.judges.local.runtimes.torch.network import TorchNetwork

    return TorchNetwork(spec, classifier)
