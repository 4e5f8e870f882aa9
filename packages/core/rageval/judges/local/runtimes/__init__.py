"""What runs a local model's network. Tokens, windows and batching lie above it."""

import importlib.util
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from rageval.errors import InputError, install_hint


class Spec(NamedTuple):
    source: str
    revision: str | None
    device: str | None


class Network(Protocol):
    labels: dict[int, str]
    longest: int
    """The most tokens that it takes."""
    pad_id: int
    unknown_id: int | None

    def encode(self, *texts: str) -> dict[str, list[int]]:
        """The tokens of a text, or of a pair."""

    def forward(self, batch: Mapping[str, Any]) -> Any:
        """numpy arrays in and out: a classifier's logits, or an encoder's state for each token.

        An encoder gives those of its last layer and of every third before it, as the first axis.
        """

    def settings(self, name: str) -> dict[str, Any]:
        """A JSON file that came with the model, or nothing."""


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def require_installed() -> None:
    if not is_installed():
        raise InputError(
            f"The local models are not installed. Run {install_hint('local')}, or name "
            "models on an endpoint with llm= and embeddings= (--llm, --embeddings)."
        )


def load_network(spec: Spec, *, classifier: bool) -> Network:
    require_installed()
    from rageval.judges.local.runtimes.torch.network import TorchNetwork

    return TorchNetwork(spec, classifier)
