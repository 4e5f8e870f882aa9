"""Pairs of a right answer and its twin with one fault, and refusals beside their look-alikes."""

import numpy as np

from common import print_table
from labelled import answer_pairs, overlaps, refusals


def is_right(row, score):
    """A right answer must score 1. In a faulty one, a rejected span must overlap the fault."""
    if row["faithful"]:
        return score.value == 1
    rejected = (each.span for each in score.evidence if each.verdict is False)
    return any(overlaps(span, row["unsupported_spans"]) for span in rejected)


def realistic_answers(table, names):
    found = {}
    for name in names:
        rows = list(answer_pairs(name))
        for judge, scores in zip(
            ("", ", untrained"), table.scores(rows, "faithfulness"), strict=False
        ):
            found[name + judge] = [(r, is_right(r, s)) for r, s in zip(rows, scores, strict=True)]
    kinds = sorted({row["kind"] for judged in found.values() for row, _ in judged})
    parts = {
        **{kind: ("kind", kind) for kind in kinds},
        "English": ("language", "en"),
        "Chinese": ("language", "zh"),
        "Right answers": ("faithful", True),
        "Faulty answers": ("faithful", False),
        "All": ("", None),
    }

    def share(judged, key, value):
        some = [right for row, right in judged if row.get(key) == value]
        return f"{np.mean(some):.3f} of {len(some)}" if some else ""

    rows = (
        [label, *(share(each, *part) for each in found.values())] for label, part in parts.items()
    )
    print_table(["Accuracy", *found], rows)


def refusals_and_look_alikes(table, names):
    def shares(name):
        rows = refusals(name)
        judged = list(zip(rows, table.scores(rows, "refusal_rate")[0], strict=True))
        for kind in (True, False):
            some = [score.value == kind for row, score in judged if row["refusal"] == kind]
            yield f"{sum(some)} of {len(some)}"

    print_table(["Right", "Refusals", "Look-alikes"], ([name, *shares(name)] for name in names))
