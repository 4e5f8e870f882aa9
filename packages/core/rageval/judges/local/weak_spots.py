"""Where the local judge is often wrong although it is sure. docs/llm-judge.md has the figures."""

from collections.abc import Sequence

from rageval.judges.local.support import NOT_GIVEN
from rageval.score import Evidence
from rageval.text.passages import PassageIndex
from rageval.text.words import is_chinese


def weak_spots(verdicts: Sequence[Evidence], passages: Sequence[str]) -> dict[int, str]:
    tabular = {each.passage for each in PassageIndex(passages).statements if each.is_row}

    def why(verdict: Evidence) -> str | None:
        if verdict.context_index in tabular:
            return "it rests on a table or a record"
        if verdict.passage and is_chinese(verdict.passage) != is_chinese(verdict.text):
            return "its passage is in another language"
        is_vague = not verdict.verdict and NOT_GIVEN not in (verdict.reason or "")
        return "it was rejected for no value in particular" if is_vague else None

    return {at: found for at, each in enumerate(verdicts) if (found := why(each))}
