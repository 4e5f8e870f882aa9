"""What earlier requests showed of their conversations. The least recently used is forgotten."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_MOST_BYTES, _OVERHEAD = 32 << 20, 300


class Memory:
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, *key: Hashable) -> Any:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def put(self, *key: Hashable, value: Any, size: int = 0) -> None:
        with self._lock:
            self._bytes += (size := size + _OVERHEAD) - self._kept.pop(key, (None, 0))[1]
            self._kept[key] = value, size
            while self._bytes > _MOST_BYTES:
                self._bytes -= self._kept.popitem(last=False)[1][1]
