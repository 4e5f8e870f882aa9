"""The worst answers of a run, with their unsupported words marked."""

import heapq
import html
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rageval.runs.highlight import one_line, pieces
from rageval.runs.summary import Summary
from rageval.score import Row
from rageval.traits import worse_by

_MOST_PIECES = 24


class Flawed(NamedTuple):
    value: float
    position: int
    row: Row
    metric: str

    @property
    def title(self) -> str:
        sample = self.row.sample
        label = f"sample {self.position + 1}" if sample.id is None else str(sample.id)
        return f"{self.value:.2f}  {one_line(label, 40)}: {one_line(sample.question or '', 120)}"

    def marked(self, mark: str = "[[{}]]") -> str:
        return "".join(mark.format(text) if bad else text for text, bad in self._pieces()).strip()

    def __html__(self) -> str:
        parts = ((html.escape(text), bad) for text, bad in self._pieces())
        answer = "".join(f"<mark>{text}</mark>" if bad else text for text, bad in parts)
        return f"<p><b>{html.escape(self.title)}</b><br>{answer}</p>"

    def _pieces(self) -> Iterator[tuple[str, bool]]:
        found = pieces(self.row.sample.answer or "", self.row.scores[self.metric].evidence)
        for count, (text, unsupported) in enumerate(found):
            if count == _MOST_PIECES:
                yield " …", False
                return
            # Bars keep the spaces at a piece's ends from being folded away.
            line = one_line(f"|{text}|", limit=len(text) * 6 + 2)[1:-1]
            yield line if len(line) <= 240 else f"{line[:120]} … {line[-80:]}", unsupported


def marking_metric(metrics: Mapping[str, Summary]) -> str | None:
    """The metric whose verdicts on an answer's claims are shown."""
    roles = ("grounding", "facts", "correctness")
    return next((n for role in roles for n, s in metrics.items() if s.traits.role == role), None)


def worst_answers(
    rows: Sequence[Row], metrics: Mapping[str, Summary], count: int = 3
) -> list[Flawed]:
    if (name := marking_metric(metrics)) is None:
        return []
    flawed = (
        Flawed(float(row.scores[name]), position, row, name)
        for position, row in enumerate(rows)
        if any(e.about == "answer" and e.verdict is False for e in row.scores[name].evidence)
    )
    return heapq.nsmallest(
        count, flawed, lambda each: worse_by(0, each.value, metrics[name].higher_is_better)
    )
