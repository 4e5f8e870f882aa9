"""A result, for a person at a terminal."""

import heapq
import os
import sys
from collections.abc import Iterator

from rageval.runs.marking import one_line, pieces
from rageval.runs.result import Result
from rageval.score import Row

_WORST = 3
_MARKED_BY = ("faithfulness", "factual_correctness", "answer_correctness")


def print_summary(result: Result) -> None:
    print(result)
    notes = [
        f"{name}: {count} {one_line(reason)}"
        for name, summary in result.summary.items()
        for reason, count in summary.reasons.most_common(3)
    ]
    if result.usage.requests or result.usage.cached:
        notes.append(f"Used {result.usage}.")
    for block in (notes, list(_worst_answers(result))):
        if block:
            print("", *block, sep="\n")


def _worst_answers(result: Result) -> Iterator[str]:
    name = next((each for each in _MARKED_BY if each in result), None)
    if name is None:
        return
    flawed = (
        (float(row.scores[name]), position, row)
        for position, row in enumerate(result.rows)
        if any(e.about == "answer" and e.verdict is False for e in row.scores[name].evidence)
    )
    if worst := heapq.nsmallest(_WORST, flawed):
        yield f"Lowest {name}, with unsupported words in [[ ]]:"
    for value, position, row in worst:
        label = f"sample {position + 1}" if row.sample.id is None else str(row.sample.id)
        yield f"  {value:.2f}  {one_line(label, 40)}: {one_line(row.sample.question or '', 120)}"
        yield f"        {_marked(row, name)}"


def _marked(row: Row, metric: str) -> str:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    mark = "\x1b[31m[[{}]]\x1b[0m" if coloured else "[[{}]]"
    shown = []
    for text, unsupported in pieces(row.sample.answer or "", row.scores[metric].evidence):
        # Bars keep the spaces at a piece's ends from being folded away.
        line = one_line(f"|{text}|", limit=len(text) * 6 + 2)[1:-1]
        line = line if len(line) <= 240 else f"{line[:120]} … {line[-80:]}"
        shown.append(mark.format(line) if unsupported else line)
    return "".join(shown[:24]).strip() + (" …" if len(shown) > 24 else "")
