"""A scorer's bounds, and its account of every request."""

from dataclasses import dataclass, fields
from typing import Literal, Self, get_args

from rageval.errors import InputError

Outcome = Literal["scored", "not_sampled", "skipped", "dropped", "over_budget", "failed"]
Tally = dict[str, int]
"""Requests by outcome, and those that are pending."""


def new_tally() -> Tally:
    return dict.fromkeys((*get_args(Outcome), "pending"), 0)


@dataclass(frozen=True)
class Limits:
    """Bounds on what a scorer holds. Times are seconds.

    Args:
        max_pending: Requests that are open, queued or being judged. Further ones are dropped.
        max_bytes: Their text, together.
        max_age: A request that has waited this long is dropped.
        settle: How long a trace waits for more spans once its root has come.
        trace_timeout: How long an incomplete trace waits after its last span.
        score_timeout: A request whose judging takes longer has failed.
        exit_deadline: How long the process's exit waits for the last scores.
        keep_results: Rows in a scorer's `results`.
        max_groups: Combinations of the labels that `by` names. Further ones are "other".
    """

    max_pending: int = 2000
    max_bytes: int = 64 << 20
    max_age: float = 3600
    settle: float = 1
    trace_timeout: float = 300
    score_timeout: float = 600
    exit_deadline: float = 10
    keep_results: int = 1000
    max_groups: int = 50

    def __post_init__(self) -> None:
        for each in fields(self):
            if not getattr(self, each.name) >= 0:
                raise InputError(f"Limits.{each.name} must be 0 or more.")


@dataclass(frozen=True)
class Counts:
    """What became of the requests. `seen` is the sum of `scored`, `not_sampled`, `skipped` (no
    sample), `dropped` (past `Limits`), `over_budget`, `failed` and `pending`."""

    seen: int = 0
    scored: int = 0
    not_sampled: int = 0
    skipped: int = 0
    dropped: int = 0
    over_budget: int = 0
    failed: int = 0
    pending: int = 0

    @classmethod
    def _of(cls, tally: Tally) -> Self:
        return cls(sum(tally.values()), **tally)
