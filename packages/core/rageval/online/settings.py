"""A scorer's settings, checked, and the worker that all scorers with equal ones share."""

import threading
import weakref
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from opentelemetry import trace

from rageval.calls.cache import cache_folder, cache_key
from rageval.calls.ledger import Ledger
from rageval.calls.spending import DailySpending
from rageval.engine.binding import BoundMetric
from rageval.engine.engine import Options
from rageval.online.alerts import Limit, Watch, Watches
from rageval.online.backlog import Backlog
from rageval.online.groups import Groups
from rageval.online.keeper import Keeper
from rageval.online.limits import Limits
from rageval.online.run_file import SharedRunFile
from rageval.online.sampling import MinuteCap
from rageval.online.shared import Shared
from rageval.online.telemetry import Telemetry
from rageval.online.worker import Worker
from rageval.traces.service import service_of_process

_KEPT = 64
"""Workers that no scorer uses just now. The next request's scorer must find the cap as it was."""


@dataclass(frozen=True)
class Settings:
    """All that scorers must have in common to share a queue."""

    bound: Sequence[BoundMetric] = field(compare=False)
    header: dict[str, Any] = field(compare=False)
    judged_by: Hashable
    """Stands for those two."""
    options: Options
    limits: Limits
    max_per_minute: int | None
    out: Path | None
    spool: Path | bool
    window: int
    alerts: tuple[Limit, ...]
    by: tuple[str, ...]
    providers: tuple[Any, Any]
    include_text: bool
    folder: Path = field(default_factory=cache_folder)

    @property
    def account(self) -> str:
        """The name of the daily budget. No upgrade or restart may change it."""
        models = {
            (m.name, m.address or "") for each in self.bound for m in each.models() if not m.local
        }
        budget = (each and float(each) for each in vars(self.options.budget).values())
        return cache_key(sorted(self.header["metrics"]), sorted(models), *budget)[:16]

    def new_watches(self, groups: Groups) -> Watches:
        return Watches(partial(Watch, self.header["metrics"], self.window, self.alerts), groups)

    def new_worker(self) -> Worker:
        groups = Groups(self.by, self.limits.max_groups)
        shared = Shared(
            self.bound,
            self.options,
            Backlog(self.limits),
            MinuteCap(self.max_per_minute),
            Ledger(self.options.budget, DailySpending(self.account)),
            groups,
            self.new_watches(groups),
            Telemetry(*self.providers, self.include_text),
        )
        # Last, so that a bad setting leaves no file behind.
        shared.run_file = SharedRunFile(self.out, self.header) if self.out else None
        return Worker(shared, Keeper(self._stem, shared) if self.spool else None)

    @property
    def _stem(self) -> Path:
        if isinstance(self.spool, Path):
            return self.spool
        service = service_of_process(trace.get_tracer_provider()).get("service.name")
        return self.out or self.folder / f"scorer-{cache_key(self.account, service)[:16]}"


class _Workers:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._in_use = weakref.WeakValueDictionary[Settings, Worker]()
        self._recent: deque[Worker] = deque(maxlen=_KEPT)

    def of(self, settings: Settings) -> Worker:
        with self._lock:
            if (worker := self._in_use.get(settings)) is None:
                self._in_use[settings] = worker = settings.new_worker()
            if worker in self._recent:
                self._recent.remove(worker)
            self._recent.append(worker)
            return worker

    def in_use(self) -> list[Worker]:
        return list(self._in_use.values())


workers = _Workers()
