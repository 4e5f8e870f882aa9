import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from rageval._util.docs import passes_on_to
from rageval.engine.case import Case
from rageval.errors import InputError
from rageval.judges.base import Task
from rageval.metrics._context_precision import NO_RANKS
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score


class NoiseSensitivity(Metric):
    """Share of the answer's claims that a context supports and the ground truth does not.

    A `mode` of "relevant" blames only the useful contexts, and "irrelevant" only the others.
    """

    name = "noise_sensitivity"
    needs = ("answer", "contexts", "ground_truth")
    asks: Sequence[Task] = ("support",)
    higher_is_better = False

    @passes_on_to(Metric)
    def __init__(
        self, *, mode: Literal["any", "relevant", "irrelevant"] = "any", **options: Any
    ) -> None:
        super().__init__(**options)
        if mode not in ("any", "relevant", "irrelevant"):
            raise InputError(f"mode must be 'any', 'relevant' or 'irrelevant', not {mode!r}.")
        self.mode = mode
        self.asks = ("support",) if mode == "any" else ("support", "usefulness")

    async def _ascore(self, row: Case) -> Score:
        if self.mode != "any" and row.sample.contexts_joined:
            return Score.unscored(NO_RANKS)
        sourced, correct = await asyncio.gather(self._sourced(row), row.answer_vs_ground_truth())
        evidence = [
            _misled(source, bool(truth.verdict) or row.answer_is_ground_truth)
            for source, truth in zip(sourced, correct, strict=True)
        ]
        sound = Score.share_supported(evidence, "the answer makes no claim")
        return sound if sound.value is None else replace(sound, value=1 - sound.value)

    async def _sourced(self, row: Case) -> list[Evidence]:
        if self.mode == "any":
            return await row.answer_vs_contexts()
        uses = await row.context_usefulness()
        useful = await row.answer_vs_contexts([at for at, use in enumerate(uses) if use.verdict])
        if self.mode == "relevant":
            return useful
        return [
            replace(anywhere, verdict=anywhere.verdict and not first.verdict)
            for anywhere, first in zip(await row.answer_vs_contexts(), useful, strict=True)
        ]


def _misled(source: Evidence, correct: bool) -> Evidence:
    misled = bool(source.verdict) and not correct
    reason = "the ground truth supports it" if correct else "it is not from these contexts"
    if misled:
        reason = "a context says it, but the ground truth does not"
    return replace(
        source, verdict=not misled, against="ground_truth", probability=None, reason=reason
    )
