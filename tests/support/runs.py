"""Runs with chosen scores, made by the real engine."""

from rageval import evaluate
from rageval.metrics import Metric


class Given(Metric):
    """Its score is the column "given_NAME". A text there makes it fail."""

    needs = ()

    async def _ascore(self, row):
        value = row.get(f"given_{self.name}")
        return None if value is None else float(value)


def run_of(ids=None, questions=None, out=None, **scores):
    count = len(next(iter(scores.values())))
    columns = {
        "id": ids or [None] * count,
        "question": questions or [f"Question {n}?" for n in range(count)],
        "answer": [f"Answer {n}." for n in range(count)],
        **{f"given_{name}": list(values) for name, values in scores.items()},
    }
    return evaluate(columns, [Given(name=name) for name in scores], out=out)
