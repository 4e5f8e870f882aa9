"""Reads a safetensors file by the row.

The format's own library maps the file, and a few thousand scattered words then keep 200 MB of each
model's vocabulary resident.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rageval.errors import InputError

_TYPES = {"F16": "<f2", "F32": "<f4"}


class Tensors:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as stored:
            self._start = 8 + (size := int.from_bytes(stored.read(8), "little"))
            try:
                self._header = json.loads(stored.read(min(size, 2**20)))
                end = max(each.get("data_offsets", [0])[-1] for each in self._header.values())
            except ValueError:
                end = 0
        if path.stat().st_size != self._start + end:
            raise InputError(f"{path.resolve()} is damaged. Delete it, to have it downloaded anew.")
        self._path = path

    def whole(self, name: str) -> Any:
        entry = self._header[name]
        start, count = self._start + entry["data_offsets"][0], int(np.prod(entry["shape"]))
        found = np.fromfile(self._path, _TYPES[entry["dtype"]], count, offset=start)
        return found.reshape(entry["shape"]).astype(np.float32)

    def rows(self, name: str, numbers: Iterable[int]) -> Any:
        entry, found = self._header[name], []
        kind, width = np.dtype(_TYPES[entry["dtype"]]), entry["shape"][1]
        with self._path.open("rb", buffering=0) as stored:
            for number in numbers:
                stored.seek(self._start + entry["data_offsets"][0] + number * width * kind.itemsize)
                found.append(stored.read(width * kind.itemsize))
        return np.frombuffer(b"".join(found), kind).reshape(-1, width).astype(np.float32)
