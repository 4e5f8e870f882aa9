"""A result, for a person at a terminal."""

import os
import sys

from rageval.runs.diagnosis import causes_table
from rageval.runs.highlight import one_line
from rageval.runs.result import Result
from rageval.runs.tables import Block, as_text
from rageval.runs.worst import worst_answers


def print_summary(result: Result, by: str | None = None) -> None:
    blocks: list[Block] = [repr(result)]
    notes = [
        f"{name}: {count} {one_line(reason)}"
        for name, summary in result.summary.items()
        for reason, count in summary.reasons.most_common(3)
    ]
    if result.usage.requests or result.usage.cached:
        notes.append(f"Used {result.usage}.")
    if notes:
        blocks.append("\n".join(notes))
    if by:
        blocks.append(result.table(by))
    if causes := result.causes():
        blocks.append(causes_table(causes, len(result.rows)))
    if worst := worst_answers(result.rows, result.summary):
        coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        mark = "\x1b[31m[[{}]]\x1b[0m" if coloured else "[[{}]]"
        answers = (f"\n  {each.title}\n        {each.marked(mark)}" for each in worst)
        blocks.append(
            f"Lowest {worst[0].metric}, with unsupported words in [[ ]]:{''.join(answers)}"
        )
    print(as_text(blocks))
