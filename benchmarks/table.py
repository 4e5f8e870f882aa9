"""Scores rows with the judge and its untrained form, and prints measures with their intervals."""

import random
from collections import defaultdict

import numpy as np

from common import print_row
from labelled import CHOSEN_ON, PARTLY_CHOSEN_ON, TRAINED_ON, Sets, sample_of
from memory import Memory
from rageval import evaluate
from rageval.cli import models

HEADER = ["Set (rows)", "Used for", "Measure", "Judge", "Untrained", "Word overlap", "Length"]
_USES = {
    **dict.fromkeys((*CHOSEN_ON, "minimal_pairs"), "Choosing"),
    **dict.fromkeys((*PARTLY_CHOSEN_ON, "swapped answers"), "Choosing, other rows"),
    **dict.fromkeys(TRAINED_ON, "**Training**"),
}


class Table:
    def __init__(self, arguments):
        self._embeddings, self.missing = models.embeddings(arguments), 0
        self.read = Sets(arguments.labelled, arguments.training, arguments.limit).for_figures
        self._judges = [models.judge(arguments)]
        if not (arguments.llm or arguments.escalate_to):
            memory, flags = Memory(arguments.memory), ("nli_model", "relevance_model", "device")
            named = {flag: getattr(arguments, flag) for flag in flags}
            self._judges = [memory.judge(**named), memory.judge(trained=False)]
            del self._judges[1 : 1 + arguments.alone]

    def scores(self, rows, metric, answer="answer"):
        """A list for each judge."""
        samples, found = [sample_of(row, answer) for row in rows], []
        for judge in self._judges:
            result = evaluate(samples, [metric], judge, self._embeddings)
            found.append([row.scores[metric] for row in result.rows])
        self.missing += sum(score.value is None for score in found[0])
        return found

    def add(self, name, measure, rows, statistic, truth, judged, baselines=()):
        """Prints a line, and gives its figures. `judged` has the values of each judge."""
        columns = [*judged, *[None] * (2 - len(judged)), *baselines]
        figures = [each and statistic(truth, each) for each in columns]
        cells = [
            f"{figure:.3f} {interval(rows, statistic, truth, each)}" if each else ""
            for figure, each in zip(figures, columns, strict=True)
        ]
        print_row([f"{name} ({len(rows)})", _USES.get(name, "Nothing"), measure, *cells])
        return figures


def interval(rows, statistic, truth, values):
    """95%, from resampling the groups."""
    groups = defaultdict(list)
    for at, row in enumerate(rows):
        groups[row["group"]].append(at)
    draws, resampled = random.Random(0), []
    for _ in range(300):
        places = [at for each in draws.choices(list(groups.values()), k=len(groups)) for at in each]
        resampled.append(statistic([truth[at] for at in places], [values[at] for at in places]))
    return "[{:.2f}, {:.2f}]".format(*np.nanquantile(resampled, [0.025, 0.975]))
