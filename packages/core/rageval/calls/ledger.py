"""The bill of one run or one scorer, and the only thing that writes it."""

from collections.abc import Iterable
from datetime import date

from rageval.calls.model_info import ModelInfo
from rageval.calls.spending import Spending
from rageval.calls.usage import Budget, Usage
from rageval.errors import InputError, RunStoppedError


class Ledger:
    """`usage` is all that it ever spent. The budget limits `spending`, which others may add to."""

    def __init__(self, budget: Budget | None = None, spending: Spending | None = None) -> None:
        self.budget, self._spending = budget or Budget(), spending or Spending()
        self.usage = self._unreported = Usage()
        self._reserved: list[tuple[Usage, date | None]] = []

    @property
    def daily(self) -> bool:
        return self._spending.period is not None

    def check_prices(self, models: Iterable[ModelInfo]) -> None:
        for model in models if self.budget.cost is not None else ():
            if not model.local and model.bill(0, 0).cost is None:
                raise InputError(
                    f"The price of {model.name} is unknown, so a budget in dollars cannot be kept. "
                    f"Give it a price= (--price {model.name}=IN,OUT), or set the budget in tokens."
                )

    def affords(self, more: Usage) -> bool:
        """Leaving aside its own requests in flight."""
        if not self.budget:
            return True
        own = (guess for guess, period in self._reserved if period == self._spending.period)
        return self.budget.allows(self._spending.total() + sum(own, Usage()) * -1 + more)

    def require(self, more: Usage) -> None:
        if not self.affords(more):
            raise RunStoppedError("The budget is used up. Raise it to go on.", cause="budget")

    def reserve(self, guess: Usage) -> bool:
        """False while requests in flight, which may cost less than was guessed, leave no room."""
        if self.budget and not self._spending.add(guess, self.budget):
            self.require(guess)
            return False
        self._reserved.append((guess, self._spending.period))
        return True

    def settle(self, used: Usage, reserved: Usage | None = None, *, refund: bool = True) -> None:
        """A request whose reply was not waited for may have been billed, and gets no `refund`."""
        change = used
        if reserved is not None:
            self._reserved.remove(booked := next(e for e in self._reserved if e[0] == reserved))
            if refund and booked[1] == self._spending.period:
                change += reserved * -1
        if self.budget and (change.tokens or change.cost):
            self._spending.add(change)
        self.usage += used
        self._unreported += used

    def take_unreported(self) -> Usage:
        """What was spent since the last call."""
        taken, self._unreported = self._unreported, Usage()
        return taken
