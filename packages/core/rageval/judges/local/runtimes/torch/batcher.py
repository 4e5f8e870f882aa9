"""One thread runs every model, on batches gathered from all the samples in flight."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from rageval._util.forks import after_fork
from rageval._util.threads import at_exit
from rageval.judges.local.runtimes import Forward, Tokens

PAD_TO = 8
"""An input is padded by its own length alone, so that its neighbours cannot change its result."""

_TOKENS_PER_BATCH = 2048
_GATHER_SECONDS = 0.003


@dataclass
class _Request:
    forward: Forward
    inputs: Sequence[Tokens]
    future: Future[list[Any]] = field(default_factory=Future)
    outputs: dict[int, Any] = field(default_factory=dict)


class _Batcher:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._waiting: list[_Request] = []
        self._changed = threading.Condition()
        self._running = threading.Lock()
        self._thread: threading.Thread | None = None

    def submit(self, forward: Forward, inputs: Sequence[Tokens]) -> Future[list[Any]]:
        """`forward` is called later, with inputs that pad to the same width."""
        request = _Request(forward, inputs)
        with self._changed:
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._work, name="rageval-models", daemon=True
                )
                self._thread.start()
            self._waiting.append(request)
            self._changed.notify()
        return request.future

    def halt(self) -> None:
        # The process aborts if Python shuts down while a daemon thread is inside torch.
        self._running.acquire(timeout=30)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            time.sleep(_GATHER_SECONDS)
            with self._changed:
                requests, self._waiting = self._waiting, []
            self._serve([r for r in requests if r.future.set_running_or_notify_cancel()])

    def _serve(self, requests: list[_Request]) -> None:
        alike: dict[tuple[Forward, int], list[tuple[_Request, int]]] = defaultdict(list)
        for request in requests:
            for at, tokens in enumerate(request.inputs):
                width = -(-len(tokens["input_ids"]) // PAD_TO) * PAD_TO
                alike[request.forward, width].append((request, at))
        for (forward, width), items in alike.items():
            size = max(1, _TOKENS_PER_BATCH // width)
            for start in range(0, len(items), size):
                self._run(forward, items[start : start + size])

    def _run(self, forward: Forward, items: list[tuple[_Request, int]]) -> None:
        try:
            with self._running:
                outputs = forward([request.inputs[at] for request, at in items])
        except Exception as error:
            for request, _ in items:
                if not request.future.done():
                    request.future.set_exception(error)
            return
        for (request, at), output in zip(items, outputs, strict=True):
            request.outputs[at] = output
            if len(request.outputs) == len(request.inputs):
                request.future.set_result([value for _, value in sorted(request.outputs.items())])


batcher = _Batcher()
after_fork(batcher.reset)
at_exit(batcher.halt, last=True)
