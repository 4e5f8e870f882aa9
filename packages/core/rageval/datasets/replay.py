"""Lets an iterator be read more than once, without holding it all in memory."""

import itertools
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

_PAGE = 1000


class Replay:
    def __init__(self, rows: Iterator[Any]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._pages: list[list[Any] | int] = [list(itertools.islice(rows, _PAGE))]
        while page := list(itertools.islice(rows, _PAGE)):
            try:
                saved = pickle.dumps(page)
            except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
                self._pages.append(page)
            else:
                self._pages.append(self._file.tell())
                self._file.write(saved)

    def __iter__(self) -> Iterator[Any]:
        for page in self._pages:
            if isinstance(page, int):
                self._file.seek(page)
            yield from pickle.load(self._file) if isinstance(page, int) else page
