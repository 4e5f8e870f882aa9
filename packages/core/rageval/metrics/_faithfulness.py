from dataclasses import replace

from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import Score
from rageval.traits import Traits


class Faithfulness(Metric):
    """Share of the answer's claims that the contexts support."""

    name = "faithfulness"
    traits = Traits("grounding", pass_mark=1)
    needs = ("answer", "contexts")
    asks = ("support",)

    async def _ascore(self, row: Case) -> Score:
        found = Score.share_supported(await row.answer_vs_contexts(), "the answer makes no claim")
        return replace(found, evidence=[*found.evidence, *await row._set_aside()])
