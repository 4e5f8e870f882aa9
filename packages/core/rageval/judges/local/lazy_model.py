"""Local models, downloaded and loaded when they are first needed."""

import importlib.util
import os
from typing import Any

from rageval._util.threads import in_thread
from rageval.errors import InputError, RunStoppedError, install_hint

Source = str | os.PathLike[str]


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def require_installed() -> None:
    if not is_installed():
        raise InputError(
            f"The local models are not installed. Run {install_hint('local')}, or name "
            "models on an endpoint with llm= and embeddings= (--llm, --embeddings)."
        )


class LazyModel:
    """`kind` names a class in `models`, a module that is slow to import."""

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
        try:
            return self._model or await in_thread(self.load)
        except InputError as error:  # it would fail for every later sample too
            raise RunStoppedError(str(error)) from error

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None}
