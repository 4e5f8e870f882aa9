"""The local judge's balanced accuracy after 0, 50 and 200 labels, on sets that it never saw.

    python benchmarks/adaptation.py LABELLED_FOLDER TRAINING_FOLDER --limit 1000 --runs FOLDER

The groups of a set are dealt into five folds. For each, `adapt_judge` gets labels drawn from the
other four, and the fold is judged with the file that it writes, or as before if it declines.
"""

import argparse
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from common import print_table
from labelled import Sets, sample_of
from memory import Memory
from rageval import InputError, Result, adapt_judge, evaluate
from rageval.decisions.agreement import balanced_accuracy
from rageval.decisions.labels import claims_of
from rageval.judges.local.adaptation import Adaptation

FOLDS, DEALS, RESAMPLES = 5, 4, 1000


def passes(row, adaptation=None):
    """A row with no claim passes, as in accuracy.py."""
    claims = claims_of(row.scores["faithfulness"])
    if claims and adaptation:
        claims = adaptation.applied(claims, row.sample.contexts, row.sample.question)
    return all(each.verdict for each in claims)


def adapted(run, groups, count, seed, out):
    """Each row's verdict, how many fits were written, and the longest time for one."""
    draws, rows = random.Random(seed), list(run.rows)
    names = sorted(set(groups))
    fold_of = {name: at % FOLDS for at, name in enumerate(draws.sample(names, len(names)))}
    said, written, longest = np.zeros(len(rows)), 0, 0
    for fold in range(FOLDS):
        rest = [row for row, group in zip(rows, groups, strict=True) if fold_of[group] != fold]
        start = time.perf_counter()
        try:
            path = adapt_judge(Result(draws.sample(rest, count), run.settings), out=out).path
        except InputError:  # too few of one label
            path = None
        written, longest = written + bool(path), max(longest, time.perf_counter() - start)
        found = path and Adaptation.load(path)
        for at in (at for at, group in enumerate(groups) if fold_of[group] == fold):
            said[at] = passes(rows[at], found)
    return said, written, longest


def measured(run, out):
    truth = np.array([row.sample.metadata["label"] == 1 for row in run.rows])
    groups = [row.sample.metadata["group"] for row in run.rows]
    before = np.array([passes(row) for row in run.rows], float)
    members = [np.flatnonzero(np.array(groups) == each) for each in sorted(set(groups))]
    draws = random.Random(0)
    resamples = [np.concatenate(draws.choices(members, k=len(members))) for _ in range(RESAMPLES)]
    cells = [f"{balanced_accuracy(truth, before):.3f}"]
    for count in (50, 200):
        said, written, times = zip(
            *(adapted(run, groups, count, s, out) for s in range(DEALS)), strict=True
        )
        after = np.mean(said, axis=0)
        gains = [
            balanced_accuracy(truth[at], after[at]) - balanced_accuracy(truth[at], before[at])
            for at in resamples
        ]
        low, high = np.quantile(gains, [0.025, 0.975])
        cells += [f"{balanced_accuracy(truth, after):.3f} [{low:+.3f}, {high:+.3f}]"]
        cells += [f"{fmean(written) / FOLDS:.0%}"]
    return [*cells, f"{max(times):.1f} s"]


parser = argparse.ArgumentParser(description=__doc__)
Sets.add_arguments(parser)
parser.add_argument("--sets", default="ragtruth_summary,expertqa_claims")
parser.add_argument("--runs", required=True, help="a folder for the judge's runs, which resume")
arguments = parser.parse_args()
sets, table = Sets(arguments.labelled, arguments.training, arguments.limit), []
with tempfile.TemporaryDirectory() as folder:
    for name in arguments.sets.split(","):
        samples = [
            replace(sample_of(row), metadata={"label": int(row["faithful"]), "group": row["group"]})
            for row in sets.for_figures(name)
        ]
        judge, out = Memory(arguments.memory).judge(), Path(arguments.runs) / f"{name}.jsonl"
        run = evaluate(samples, ["faithfulness"], judge, out=out, batch_size=8)
        table.append([f"{name} ({len(samples)})", *measured(run, Path(folder) / "adapted.json")])
header = [
    "0 labels",
    "50, with the gain's interval",
    "Written",
    "200, likewise",
    "Written",
    "A fit",
]
print_table(["Set (rows)", *header], table)
