"""One metric over a run."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

from rageval.score import Score
from rageval.stats import Estimate, mean_interval
from rageval.traits import Traits

FEW = 50
"""With fewer scores than this, an interval is too wide to conclude much."""

COLUMNS = ("mean", "95% interval", "scored", "unscored", "failed")


@dataclass
class Summary:
    """`reasons` counts why rows have no value."""

    higher_is_better: bool = True
    values: "array[float]" = field(default_factory=lambda: array("d"), repr=False)
    unscored: int = 0
    failed: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    traits: Traits = field(default_factory=Traits)
    _clusters: "array[int]" = field(default_factory=lambda: array("q"), repr=False, compare=False)

    @property
    def scored(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float | None:
        return fmean(self.values) if self.values else None

    @property
    def interval(self) -> Estimate | None:
        """The mean with its 95% interval, as `low` and `high`."""
        return mean_interval(self.values, clusters=self._clusters) if self.values else None

    def add(self, score: Score, conversation: str | None = None) -> None:
        if score.value is not None:
            self.values.append(score.value)
            self._clusters.append(hash(conversation) if conversation else 0)
            return
        self.unscored += score.status == "unscored"
        self.failed += score.status == "failed"
        kind = (score.reason or "").partition("\n")[0]  # further lines are the one failure's detail
        reason = f"{score.status}: {kind[:200]}"
        self.reasons[reason if reason in self.reasons or len(self.reasons) < 100 else "other"] += 1

    def cells(self) -> list[object]:
        """A value for each of COLUMNS."""
        found = self.interval
        shown = [f"{found.mean:.3f}", f"[{found.low:.3f}, {found.high:.3f}]"] if found else "--"
        return [*shown, self.scored, self.unscored, self.failed]
