"""Follow-ups, and answers that contradict an earlier turn. All are invented and model-labelled."""

import argparse

from common import print_table
from labelled import invented
from rageval import evaluate
from rageval.cli import models


def scores(judge, name, metric, sides):
    cases = invented(name)
    kept = ("history", "question", "contexts")
    rows = [
        {**{key: case[key] for key in kept if key in case}, "answer": case[side]}
        for case in cases
        for side in sides
    ]
    found = [row.scores[metric] for row in evaluate(rows, [metric], judge).rows]
    return list(zip(cases, found[::2], found[1::2], strict=True))


def soft(score):
    return next(each for each in (score.soft, score.value, 0) if each is not None)


def share(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}"


def measures(judge, part):
    for metric in ("faithfulness", "answer_relevancy"):
        judged = scores(judge, f"{part}_follow_ups", metric, ("right", "wrong"))
        for fault in ("sibling", "other_attribute"):
            some = [(right, wrong) for case, right, wrong in judged if case["fault"] == fault]
            yield (
                f"`{metric}` ranks the right reply first, {fault}",
                share(soft(a) > soft(b) for a, b in some),
            )
        yield (
            f"`{metric}` passes the right reply",
            share((a.value or 0) > 0.5 for _, a, _ in judged),
        )
    judged = scores(judge, f"{part}_consistency", "consistency", ("consistent", "contradicting"))
    yield (
        "`consistency` is 1 for a consistent reply",
        share(each.value == 1 for _, each, _ in judged),
    )
    yield (
        "and under 1 for a contradicting one",
        share(each.value not in (1, None) for _, _, each in judged),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="use the cases kept from tuning")
    models.add_models(parser)
    arguments = parser.parse_args()
    part = "held_out" if arguments.held_out else "development"
    print_table([part, "Right"], measures(models.judge(arguments), part))
