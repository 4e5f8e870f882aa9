"""The bill of one run or one scorer, and the only thing that writes it."""

from collections.abc import Iterable
from datetime import UTC, date, datetime

from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import Budget, Usage
from rageval.errors import InputError, RunStoppedError


class Ledger:
    """`usage` is all that was ever spent. A `daily` budget counts only that of the UTC day."""

    def __init__(self, budget: Budget | None = None, *, daily: bool = False) -> None:
        self.budget, self.daily = budget or Budget(), daily
        self.usage = self._counted = self._unreported = Usage()
        self._day = _today()
        self._reserved: list[Usage] = []

    def check_prices(self, models: Iterable[ModelInfo]) -> None:
        for model in models if self.budget.cost is not None else ():
            if not model.local and model.bill(0, 0).cost is None:
                raise InputError(
                    f"The price of {model.name} is unknown, so a budget in dollars cannot be kept. "
                    f"Give it a price= (--price {model.name}=IN,OUT), or set the budget in tokens."
                )

    def affords(self, more: Usage) -> bool:
        return self.budget.allows(self._against_budget() + more)

    def require(self, more: Usage) -> None:
        if not self.affords(more):
            raise RunStoppedError("The budget is used up. Raise it to go on.", cause="budget")

    def reserve(self, guess: Usage) -> bool:
        """False while requests in flight, which may cost less than was guessed, leave no room."""
        if self.budget:
            if not self._reserved:
                self.require(guess)
            elif not self.affords(sum(self._reserved, guess)):
                return False
        self._reserved.append(guess)
        return True

    def settle(self, used: Usage, reserved: Usage | None = None) -> None:
        if reserved is not None:
            self._reserved.remove(reserved)
        self._counted = self._against_budget() + used
        self.usage += used
        self._unreported += used

    def take_unreported(self) -> Usage:
        """What was spent since the last call."""
        taken, self._unreported = self._unreported, Usage()
        return taken

    def _against_budget(self) -> Usage:
        if self.daily and self._day != (today := _today()):
            self._day, self._counted = today, Usage()
        return self._counted


def _today() -> date:
    return datetime.now(UTC).date()
