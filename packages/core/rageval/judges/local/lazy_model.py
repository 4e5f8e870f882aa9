"""Local models, downloaded and loaded when they are first needed, and once for the process."""

import logging
import os
import threading
from typing import Any, Generic, TypeVar

from rageval._util.forks import around_fork, holding
from rageval._util.threads import in_thread
from rageval.calls.model_info import ModelInfo
from rageval.errors import InputError, RunStoppedError
from rageval.judges.local.models import Model
from rageval.judges.local.runtimes import Spec, is_installed

M = TypeVar("M", bound=Model)
Source = str | os.PathLike[str]

_loaded: dict[tuple[type, Spec], Any] = {}
_missing: set[Spec] = set()
_loading, _trying = threading.Lock(), threading.Lock()
around_fork(lambda: holding(_trying, _loading))
_log = logging.getLogger("rageval")


class LazyModel(Generic[M]):
    def __init__(
        self, kind: type[M], source: Source, device: str | None, adapter: str | None = None
    ) -> None:
        self.source = os.path.expanduser(source)
        self.name = os.path.basename(self.source.rstrip("/\\"))
        self.spec = Spec(self.source, device, adapter)
        self.info, self._kind = ModelInfo(self.source, local=True), kind

    def load(self) -> M:
        with _loading:
            if (key := (self._kind, self.spec)) not in _loaded:
                _loaded[key] = self._kind(self.spec)
        model: M = _loaded[key]
        return model

    async def get(self) -> M:
        try:
            return _loaded.get((self._kind, self.spec)) or await in_thread(self.load)
        except InputError as error:  # it would fail for every later sample too
            raise RunStoppedError(str(error), cause="model") from error

    async def if_at_hand(self) -> M | None:
        """For a model that rules can stand in for. It is tried once."""
        return _loaded.get((self._kind, self.spec)) or await in_thread(self._try)

    def _try(self) -> M | None:
        with _trying:
            if self.spec not in _missing and is_installed():
                try:
                    return self.load()
                except InputError as error:
                    _missing.add(self.spec)
                    _log.warning("%s Rules stand in for it, and they miss more.", error)
        return None
