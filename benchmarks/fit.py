"""Fits the local judge's heads to labelled sets, and writes heads.json: fit.py LABELLED_FOLDER."""

import argparse
import asyncio
import json
import random
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from labelled import Memory, fold_of, read_set, sample_of
from rageval.calls.gateway import Gateway
from rageval.judges import Inquiry, LocalJudge
from rageval.judges.local.relevance import relevance_signals
from rageval.score import Evidence
from rageval.text.claims import split
from rageval.text.words import terms

_SUPPORT = """entailment first_entailment contradiction_if_close words_found words_quoted
word_pairs_found new_words""".split()
SIGNALS = {
    "english": [*_SUPPORT, "new_name"],
    "chinese": _SUPPORT,
    "fragment": ["entailment", "contradiction_if_close", "words_found"],
    "passage": ["reranker"],
    "answer": ["reranker", "words_found", "fragment"],
}
# For each set, the weight of a true and of a false label. Unsupported claims are rare, and one
# spoils its answer, so they weigh more. A head's output is a probability under these weights.
WEIGHTS = {
    "ragtruth_qa": (1 / 6, 1),
    "mtrag_human": (0.5, 2.25),
    "citecheck_zh": (0.4, 0.4),
    "minimal_pairs": (1.5, 1.5),
    "evouna_nq": (0.3, 0.7),
    "answers": (3, 9),
}
_AGAINST = ("contradiction_if_close", "new_words", "new_name")
_PENALTY = 0.1


@dataclass
class Bag:
    """Items with one label: that all of them are positive, or, if not `every`, that any is."""

    head: str
    items: list
    label: bool
    weight: float
    fold: int
    every: bool = True


class _Exposed(LocalJudge):
    """Returns its readings of each claim in place of a verdict."""

    def _evidence(self, claim, readings, judge):
        return Evidence(
            claim.text, span=claim.span, reason=[each for each in readings if each.head]
        )


async def _support_bags(judge, name, row):
    sample = sample_of(row)
    inquiry = Inquiry(sample.question, Gateway(), sample.history)
    if name == "evouna_nq":
        claims = await judge.check(inquiry, sample.ground_truth, [sample.answer])
        labelled = [(claims[0].reason, row["correct"], False)] if len(claims) == 1 else []
    else:
        claims = await judge.verify(
            inquiry, await judge.split(inquiry, sample.answer), sample.contexts
        )
        labelled = [([each for claim in claims for each in claim.reason], row["faithful"], True)]
        if name == "ragtruth_qa":
            labelled = [
                (c.reason, not is_marked(c.span, row["unsupported_spans"]), True) for c in claims
            ]
        elif name == "answers":  # a faulty answer's other claims are those of its twin
            marked = [
                c for c in claims if row["faithful"] or overlaps(c.span, row["unsupported_spans"])
            ]
            groups = [[c] for c in marked] if row["faithful"] else [marked]
            labelled = [
                ([r for c in some for r in c.reason], row["faithful"], True) for some in groups
            ]
    return [
        Bag(
            readings[0].head,
            [r.signals for r in readings],
            label,
            WEIGHTS[name][not label],
            fold_of(row),
            every,
        )
        for readings, label, every in labelled
        if readings
        and (readings[0].head == "fragment" or name != "evouna_nq")
        and not any(each.changed for each in readings)  # no head decides those
    ]


def overlaps(span, marked):
    return any(start < span[1] and span[0] < end for start, end in marked)


def is_marked(span, marked):
    overlap = sum(max(0, min(span[1], end) - max(span[0], start)) for start, end in marked)
    return overlap >= min(8, (span[1] - span[0]) / 2)


def swapped_answers(folder):
    """Real answers to their own question, and to another: a random one, or that most alike."""
    for row, other in _with_another(folder):
        yield {**row, "history": [], "relevant": True}
        yield {**row, "answer": other["answer"], "relevant": False}


def _with_another(folder):
    draws = random.Random(0)
    for name in ("ragtruth_qa", "evouna_nq", "citecheck_zh"):
        rows = [
            {**row, "answer": row.get("full_answer", row["answer"])}
            for row in read_set(folder, name)
        ]
        draws.shuffle(rows)
        by_question = {row["question"]: row for row in rows if split(row["answer"])}
        rows = list(by_question.values())[:200]
        for number, row in enumerate(rows):
            others = [o for o in rows if fold_of(o) == fold_of(row) and o["group"] != row["group"]]
            asked = set(terms(row["question"]))
            alike = max(others, key=lambda other: len(asked.intersection(terms(other["question"]))))
            yield row, alike if number % 2 else draws.choice(others)


async def _relevance_bags(judge, head, row, texts, label):
    logits = await (await judge._reranker.get())([(row["question"], text) for text in texts])
    items = [relevance_signals(row["question"], *pair) for pair in zip(texts, logits, strict=True)]
    return [Bag(head, items, label, 1, fold_of(row), every=False)]


async def gather_bags(folder, memory):
    judge, slots = memory.judge(kind=_Exposed), asyncio.Semaphore(64)
    work = [_support_bags(judge, name, row) for name in WEIGHTS for row in read_set(folder, name)]
    # Not NoMIRACL: a head fitted to its near misses finds almost nothing useful in ordinary data.
    for row, other in _with_another(folder):
        work += [
            _relevance_bags(judge, "passage", row, source["contexts"], source is row)
            for source in (row, other)
            if source["contexts"]
        ]
    for row in swapped_answers(folder):
        work.append(_relevance_bags(judge, "answer", row, [row["answer"]], row["relevant"]))

    async def bounded(job):
        async with slots:
            return await job

    return [bag for bags in await asyncio.gather(*map(bounded, work)) for bag in bags]


def fit_heads(bags, leave_out=None):
    kept = [bag for bag in bags if bag.fold != leave_out]
    return {
        head: _fit([b for b in kept if b.head == head], names) for head, names in SIGNALS.items()
    }


def _fit(bags, names):
    x = np.array([[1, *(item[name] for name in names)] for bag in bags for item in bag.items])
    owner = np.repeat(np.arange(len(bags)), [len(bag.items) for bag in bags])
    weights = np.array([bag.weight for bag in bags])
    # "Any is positive" is "not all are negative", so both kinds are a product over the items.
    sign = np.array([1 if bag.every else -1 for bag in bags])[owner]
    holds = np.array([bag.label == bag.every for bag in bags])

    def loss(coefficients):
        margins = sign * (x @ coefficients)
        log_all = np.bincount(owner, log_expit(margins))
        chance = np.minimum(np.exp(log_all), 1 - 1e-9)
        slope = (
            (weights * np.where(holds, -1, chance / (1 - chance)))[owner] * expit(-margins) * sign
        )
        penalised = np.r_[0, coefficients[1:]]
        total = (
            -weights @ np.where(holds, log_all, np.log1p(-chance))
            + _PENALTY * penalised @ penalised
        )
        return total, x.T @ slope + 2 * _PENALTY * penalised

    # Left free, a head learns that made-up faults reuse the passage's words, and distrusts those.
    bounds = [(None, None), *((None, 0) if name in _AGAINST else (0, None) for name in names)]
    found = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(["bias", *names], found.round(3).tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--memory", help="a file in which to keep the models' outputs")
    arguments = parser.parse_args()
    heads = fit_heads(asyncio.run(gather_bags(arguments.folder, Memory(arguments.memory))))
    (files("rageval.judges.local") / "heads.json").write_text(json.dumps(heads, indent=2) + "\n")
    print(json.dumps(heads))
