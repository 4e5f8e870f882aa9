"""Fits the local judge's heads to sets that no network was trained on, and writes heads.json."""

import argparse
import asyncio
import json
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from labelled import (
    DEVELOPMENT,
    Sets,
    answer_pairs,
    sample_of,
    swapped_answers,
    with_another,
)
from memory import Memory
from rageval.calls.gateway import Gateway
from rageval.judges import Inquiry, LocalJudge
from rageval.score import Evidence
from rageval.text.words import is_chinese

SIGNALS = {
    "english": ["entailment", "new_words"],
    "chinese": ["entailment", "new_words"],
    "fragment": ["entailment", "words_found"],
    "passage": ["reranker"],
    "answer": ["reranker", "meaning"],
}
ROWS = {
    "gensearch": 120,
    "d2t_spans": 120,
    "summedits": 70,
    "ragtruth_qa": 200,
    "mtrag_human": 70,
    "citecheck_zh": 200,
    "evouna_nq": 200,
}
_WEIGHTS = {"answers": 3}
"""The realistic pairs are the most like users' text. Each other set weighs 1."""
_AGAINST = ("new_words",)
_PENALTY = 0.002


@dataclass
class Bag:
    """Items with one label: that all of them are positive, or, if not `every`, that any is."""

    head: str
    items: list
    label: bool
    source: str
    every: bool = True


class _Exposed(LocalJudge):
    """Returns the signals in place of a verdict."""

    def _evidence(self, claim, readings, model):
        return Evidence(claim.text, span=claim.span, reason=list(readings))


async def _support_bags(judge, name, row):
    sample = sample_of(row)
    inquiry = Inquiry(sample.question, Gateway(), sample.history)
    if name == "evouna_nq":
        claims = await judge.check(inquiry, sample.ground_truth, [sample.answer])
        readings = [each for claim in claims for each in claim.reason if not each.changed]
        signals = [each.signals for each in readings if each.head == "fragment"]
        return [Bag("fragment", signals, row["correct"], name, False)] * (
            len(claims) == 1 and bool(signals)
        )
    claims = await judge.split(inquiry, sample.answer)
    judged = await judge.verify(inquiry, claims, sample.contexts) if claims else []
    return _claim_bags(name, row, [each for claim in judged for each in claim.reason])


def _claim_bags(name, row, readings):
    """A whole answer is one bag, so that the head is fitted to the verdict on the answer."""
    if not readings or any(
        each.changed or not each.head for each in readings
    ):  # no head decides those
        return []
    head = "chinese" if is_chinese(row["answer"]) else "english"
    return [Bag(head, [each.signals for each in readings], row["faithful"], name)]


async def _relevance_bags(judge, head, row, texts, label):
    signals = await judge._relevance_signals(head, row["question"], texts)
    return [Bag(head, signals, label, head, False)]


async def gather_bags(sets, memory):
    judge, slots = memory.judge(_Exposed), asyncio.Semaphore(16)
    rows = {name: sets.for_choosing(name)[:most] for name, most in ROWS.items()}
    rows["answers"] = list(answer_pairs(*DEVELOPMENT))
    work = [_support_bags(judge, name, row) for name, some in rows.items() for row in some]
    # Not NoMIRACL: a head fitted to its near misses finds almost nothing useful in ordinary data.
    for row, other in with_another(sets.for_choosing):
        work += [
            _relevance_bags(judge, "passage", row, source["contexts"], source is row)
            for source in (row, other)
            if source["contexts"]
        ]
    for row in swapped_answers(sets.for_choosing):
        work.append(_relevance_bags(judge, "answer", row, [row["answer"]], row["relevant"]))

    async def bounded(job):
        async with slots:
            return await job

    return [bag for bags in await asyncio.gather(*map(bounded, work)) for bag in bags]


def fit(bags, names):
    """A set's two labels weigh the same."""
    x = np.array([[1, *(item[name] for name in names)] for bag in bags for item in bag.items])
    starts = np.cumsum([0, *(len(bag.items) for bag in bags[:-1])])
    sizes = Counter((bag.source, bag.label) for bag in bags)
    weights = np.array([_WEIGHTS.get(bag.source, 1) / sizes[bag.source, bag.label] for bag in bags])
    signs = np.array([1 if bag.label else -1 for bag in bags])
    deciding = np.minimum if bags[0].every else np.maximum

    def loss(coefficients):
        margins = deciding.reduceat(x @ coefficients, starts)
        return _PENALTY * coefficients[1:] @ coefficients[1:] - weights @ log_expit(signs * margins)

    # Left free, a head learns that made-up faults reuse the passage's words, and distrusts those.
    bounds = [(None, None), *((None, 0) if name in _AGAINST else (0, None) for name in names)]
    found = minimize(loss, np.eye(x.shape[1])[1], method="L-BFGS-B", bounds=bounds).x
    return dict(zip(["bias", *names], found.round(3).tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    Sets.add_arguments(parser)
    arguments = parser.parse_args()
    sets = Sets(arguments.labelled, arguments.training, arguments.limit)
    bags = asyncio.run(gather_bags(sets, Memory(arguments.memory)))
    heads = {
        head: fit([bag for bag in bags if bag.head == head], names)
        for head, names in SIGNALS.items()
    }
    (files("rageval.judges.local") / "heads.json").write_text(json.dumps(heads, indent=2) + "\n")
    print(json.dumps(heads))
