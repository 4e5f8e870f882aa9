"""What counts against a budget: for one run in memory, or for a day where processes share it.

docs/run-files.md describes the file. Any change to it needs a new FORMAT and a fixture.
"""

import logging
from datetime import UTC, date, datetime

from rageval._util.database import BROKEN, Database
from rageval.calls.cache import cache_folder
from rageval.calls.usage import Budget, Usage

FORMAT = 1

_SCHEMA = """CREATE TABLE IF NOT EXISTS spending (
    account TEXT, day TEXT, tokens INTEGER, cost REAL, PRIMARY KEY (account, day))"""
_READ = "SELECT tokens, cost FROM spending WHERE account = ? AND day = ?"

_log = logging.getLogger("rageval")


class Spending:
    """It includes what requests in flight are expected to cost."""

    period: date | None = None

    def __init__(self) -> None:
        self._total = Usage()

    def total(self) -> Usage:
        return self._total

    def add(self, more: Usage, within: Budget | None = None) -> bool:
        """False, and nothing is added, if the sum would not be `within` the budget."""
        if fits := not within or within.allows(self._total + more):
            self._total += more
        return fits


class DailySpending(Spending):
    """The UTC day's, of all processes that have this cache folder and name this `account`."""

    def __init__(self, account: str) -> None:
        super().__init__()
        self._account, self._day, self._warned = account, _today(), False
        self._database = Database(cache_folder() / f"spending-v{FORMAT}.sqlite", _SCHEMA)

    @property
    def period(self) -> date:  # type: ignore[override]
        if self._day != (today := _today()):
            self._day, self._total = today, Usage()
        return self._day

    def total(self) -> Usage:
        try:
            self._take_in(self._database.run(_READ, self._account, str(self.period)))
        except BROKEN as error:
            self._warn(error)
        return self._total

    def add(self, more: Usage, within: Budget | None = None) -> bool:
        key, fits = (self._account, str(self.period)), None
        try:
            with self._database.transaction() as store:
                self._take_in(store.execute(_READ, key).fetchall())
                fits = super().add(more, within)
                row = *key, self._total.tokens, self._total.cost or 0
                store.execute("INSERT OR REPLACE INTO spending VALUES (?, ?, ?, ?)", row)
        except BROKEN as error:
            self._warn(error)
        return super().add(more, within) if fits is None else fits

    def _take_in(self, rows: list[tuple[int, float]]) -> None:
        for tokens, cost in rows:
            # Once a write has failed, the file may lack what this process spent.
            if not self._warned or tokens > self._total.tokens:
                self._total = Usage(prompt_tokens=tokens, cost=cost)

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            _log.warning(
                "%s cannot be used (%s), so each process keeps a daily budget of its own. "
                "Set RAGEVAL_CACHE_DIR to a folder that can be written.",
                self._database.path,
                error,
            )


def _today() -> date:
    return datetime.now(UTC).date()
