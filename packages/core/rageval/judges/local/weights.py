"""The weights of the default models: the hub's, and our own that are added to them."""

import hashlib
import logging
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from rageval.errors import InputError
from rageval.judges.local.tiers import default_named

_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_log = logging.getLogger("rageval")


def is_downloaded(source: str) -> bool:
    return _cached(source) is not None


def _parts(source: str) -> tuple[list[str], str]:
    """A default model's files, and its revision."""
    model = default_named(source) or {}
    return [*_FILES, *model.get("more_files", ()), "model.safetensors"], model["revision"]


def _cached(source: str) -> Path | None:
    import huggingface_hub

    names, pinned = _parts(source)
    paths = [huggingface_hub.try_to_load_from_cache(source, n, revision=pinned) for n in names]
    return Path(str(paths[0])).parent if all(isinstance(each, str) for each in paths) else None


def downloaded(source: str) -> Path:
    """The folder of a default model. If it is whole, the hub is asked nothing."""
    import huggingface_hub

    if folder := _cached(source):
        return folder
    model, (names, pinned) = default_named(source) or {}, _parts(source)
    _log.warning("Downloading %s (%d MB). This happens once.", source, model["megabytes"])
    theirs = logging.getLogger("huggingface_hub")
    level = theirs.level
    theirs.setLevel(logging.ERROR)
    try:
        paths = [huggingface_hub.hf_hub_download(source, n, revision=pinned) for n in names]
    except Exception as error:  # each version of the hub's client raises its HTTP library's own
        raise InputError(
            f"The model '{source}' could not be downloaded: {str(error).partition(chr(10))[0]} "
            "For a machine with no network, see `rageval fetch --help`."
        ) from error
    finally:
        theirs.setLevel(level)
    return Path(str(paths[0])).parent


class Adapter:
    """Low-rank changes to a model's linear layers. training/adapters.py makes them."""

    def __init__(self, name: str | None) -> None:
        import numpy as np

        self._parts: dict[str, Any] = {}
        if name:
            with (files(__package__) / name).open("rb") as stored:
                self._parts = dict(np.load(stored))

    def change(self, weight: str) -> Any:
        """What to add to the weight of this name, if anything."""
        layer = weight.removesuffix(".weight")
        if f"{layer}.up" not in self._parts:
            return None
        up, down = (self._parts[f"{layer}.{each}"].astype("float32") for each in ("up", "down"))
        return up @ down


@cache
def digest(*names: str) -> str:
    """Of some files of this package."""
    stored = b"".join((files(__package__) / name).read_bytes() for name in names)
    return hashlib.sha256(stored).hexdigest()[:8]
