"""Notices a model that is set to judge its own answers, which it tends to favour."""

import logging
import re
from collections.abc import Iterable

from rageval.sample import Sample

_log = logging.getLogger("rageval")
_COLUMNS = ("model", "model_name", "llm", "answer_model")
_SNAPSHOT = re.compile(r"(?:[-@]\d{4}(?:-?\d\d-?\d\d)?|[-:]latest)$")


class SameModelWarning:
    def __init__(self, judges: Iterable[str]) -> None:
        self._judges = set(map(_family, judges))

    def check(self, sample: Sample) -> None:
        for column in _COLUMNS if self._judges else ():
            model = sample.metadata.get(column)
            if isinstance(model, str) and _family(model) in self._judges:
                self._judges.remove(_family(model))
                _log.warning(
                    "%s wrote these answers and is also their judge. Models favour their own "
                    "text, so scores may be too high. Prefer another judge.",
                    model,
                )


def _family(model: str) -> str:
    return _SNAPSHOT.sub("", model.strip().lower().rpartition("/")[2])
