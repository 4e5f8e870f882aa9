"""What a metric's numbers mean, declared so that nothing is guessed from its name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

Role = Literal[
    "grounding",
    "relevancy",
    "usefulness",
    "ranks",
    "recall",
    "facts",
    "correctness",
    "completeness",
]


@dataclass(frozen=True)
class Traits:
    """How summaries and `calibrate` read a metric.

    Args:
        role: What it tells a diagnosis, as "grounding" does for faithfulness. None tells nothing.
        pass_mark: The lowest score that counts as a yes.
    """

    role: Role | None = None
    pass_mark: float = 0.5


_OF_0_1_0 = {
    "Faithfulness": Traits("grounding", 1),
    "AnswerRelevancy": Traits("relevancy"),
    "ContextRecall": Traits("recall", 1),
    "CitationAccuracy": Traits(None, 1),
    "FactualCorrectness": Traits("facts"),
    "AnswerCorrectness": Traits("correctness"),
    "AnswerCompleteness": Traits("completeness"),
    **dict.fromkeys(("ContextPrecision", "ContextRelevance"), Traits("usefulness")),
    **dict.fromkeys(("MRR", "NDCG", "HitRate", "RecallAtK", "PrecisionAtK"), Traits("ranks")),
}
"""Its run files name only a metric's class."""


def traits_in(header: Mapping[str, Any], metric: str) -> Traits:
    if (stored := header.get("traits", {}).get(metric)) is None:
        return _OF_0_1_0.get(header["metrics"][metric].get("class"), Traits())
    return Traits(
        **{each.name: stored[each.name] for each in fields(Traits) if each.name in stored}
    )


def worse_by(value: float, other: float, higher_is_better: bool) -> float:
    """How much worse `value` is than `other`. Below 0 if it is better."""
    return other - value if higher_is_better else value - other
