"""How well a judge agrees with people, beside length and word overlap: accuracy.py LABELLED_FOLDER.

The local judge's heads are fitted anew for each of five folds, so no row is scored by a head that
saw its group. Intervals are 95%, from resampling the groups.
"""

import argparse
import asyncio
import random
from collections import defaultdict

import numpy as np
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from common import print_row, print_table
from fit import fit_heads, gather_bags, is_marked, overlaps, swapped_answers
from labelled import FOLDS, Memory, answer_pairs, fold_of, read_set, refusals, sample_of
from rageval import evaluate
from rageval.cli import models
from rageval.text.words import length, terms


def overlap(text, others):
    own = set(terms(text))
    return len(own.intersection(terms(" ".join(others)))) / max(len(own), 1)


def word_f1(answer, truth):
    precision, recall = overlap(answer, [truth]), overlap(truth, [answer])
    return 2 * precision * recall / (precision + recall or 1)


def soft(score):
    """A row with no number counts as flagging nothing."""
    return next(each for each in (score.soft, score.value, 1) if each is not None)


def hard(score):
    return 1 if score.value is None else score.value


def flagged_or_not(truth, scores):
    return balanced_accuracy_score(truth, np.array(scores) == 1)


def by_votes(votes, differences):
    pairs = [(v, d) for some, d in zip(votes, differences, strict=True) for v in some]
    return pearsonr(*zip(*pairs, strict=True))[0]


class Table:
    def __init__(self, arguments):
        self.arguments, self.missing = arguments, 0
        self.judges = [models.judge(arguments)] * FOLDS
        self.is_local = not (arguments.llm or arguments.escalate_to)
        if self.is_local:
            memory = Memory(arguments.memory)
            named = {
                "nli_model": arguments.nli_model,
                "relevance_model": arguments.relevance_model,
            }
            bags = asyncio.run(gather_bags(arguments.folder, memory))
            self.judges = [memory.judge(fit_heads(bags, fold), **named) for fold in range(FOLDS)]

    def read(self, name, rows=None):
        rows = list(rows or read_set(self.arguments.folder, name))
        return random.Random(0).sample(rows, min(self.arguments.limit or len(rows), len(rows)))

    def score(self, rows, metric, answer="answer"):
        found = {}
        for fold, judge in enumerate(self.judges):
            places = [at for at, row in enumerate(rows) if fold_of(row) == fold]
            samples = [sample_of(rows[at], answer) for at in places]
            if samples:
                result = evaluate(samples, [metric], judge, models.embeddings(self.arguments))
                found |= dict(zip(places, (row.scores[metric] for row in result.rows), strict=True))
        self.missing += sum(score.value is None for score in found.values())
        return [found[at] for at in range(len(rows))]

    def add(self, name, measure, rows, statistic, truth, ours, *baselines):
        groups = defaultdict(list)
        for at, row in enumerate(rows):
            groups[row["group"]].append(at)
        draws, resampled = random.Random(0), []
        for _ in range(500):
            places = [
                at for group in draws.choices(list(groups.values()), k=len(groups)) for at in group
            ]
            resampled.append(statistic([truth[at] for at in places], [ours[at] for at in places]))
        low, high = np.nanquantile(resampled, [0.025, 0.975])
        judged = f"{statistic(truth, ours):.3f} [{low:.2f}, {high:.2f}]"
        others = [f"{statistic(truth, each):.3f}" for each in baselines] or ["", ""]
        print_row([f"{name} ({len(rows)})", measure, judged, *others])


def faithfulness_baselines(rows):
    return [-length(r["answer"]) for r in rows], [overlap(r["answer"], r["contexts"]) for r in rows]


def faithfulness(table, name):
    rows = table.read(name)
    scores, truth = table.score(rows, "faithfulness"), [row["faithful"] for row in rows]
    baselines = faithfulness_baselines(rows)
    table.add(
        name,
        "AUROC of `faithfulness_soft`",
        rows,
        roc_auc_score,
        truth,
        list(map(soft, scores)),
        *baselines,
    )
    table.add(
        name,
        "Balanced accuracy of `faithfulness` < 1",
        rows,
        flagged_or_not,
        truth,
        list(map(hard, scores)),
    )
    return rows, scores


def conversations(table):
    def spearman(truth, scores):
        return spearmanr(truth, scores)[0]

    rows = table.read("mtrag_human")
    truth, scores = [r["human_faithfulness"] for r in rows], table.score(rows, "faithfulness")
    stored = [row["machine_scores"]["ragas_faithfulness"] for row in rows]
    table.add(
        "mtrag_human",
        "Spearman of `faithfulness`",
        rows,
        spearman,
        truth,
        list(map(hard, scores)),
        *faithfulness_baselines(rows),
    )
    table.add(
        "mtrag_human",
        "Spearman of `faithfulness_soft`",
        rows,
        spearman,
        truth,
        list(map(soft, scores)),
    )
    table.add(
        "mtrag_human",
        "Spearman of the stored LLM-judged Ragas scores",
        rows,
        spearman,
        truth,
        stored,
    )


def minimal_pairs(table):
    def accuracy(truth, scores):
        return np.mean((np.array(scores) == 1) == truth)

    rows = table.read("minimal_pairs")
    truth, scores = (
        [row["faithful"] for row in rows],
        list(map(hard, table.score(rows, "faithfulness"))),
    )
    table.add("minimal pairs", "Accuracy", rows, accuracy, truth, scores)


def correctness(table):
    sides = ("answer", "answer_b")  # an empty one is unscored by rule, whatever the judge
    rows = [row for row in table.read("ragchecker_pairs") if all(row[s].strip() for s in sides)]
    both = zip(*(table.score(rows, "factual_correctness", side) for side in sides), strict=True)
    longer = [length(row["answer_b"]) - length(row["answer"]) for row in rows]
    closer = [
        word_f1(r["answer_b"], r["ground_truth"]) - word_f1(r["answer"], r["ground_truth"])
        for r in rows
    ]
    votes, gains = (
        [row["human_overall_preference"] for row in rows],
        [soft(b) - soft(a) for a, b in both],
    )
    table.add(
        "ragchecker_pairs",
        "Pearson of `factual_correctness_soft`",
        rows,
        by_votes,
        votes,
        gains,
        longer,
        closer,
    )

    rows = table.read("evouna_nq")
    recalled = [
        max(overlap(each, [r["answer"]]) for each in r["ground_truth"].split("/")) for r in rows
    ]
    truth, scores = (
        [row["correct"] for row in rows],
        list(map(soft, table.score(rows, "answer_completeness"))),
    )
    lengths = [length(row["answer"]) for row in rows]
    table.add(
        "evouna_nq",
        "AUROC of `answer_completeness_soft`",
        rows,
        roc_auc_score,
        truth,
        scores,
        lengths,
        recalled,
    )


def relevance(table):
    for name in ("nomiracl_en", "nomiracl_zh"):
        rows = table.read(name)
        best = [
            max(
                (e.verdict if e.probability is None else e.probability for e in score.evidence),
                default=0,
            )
            for score in table.score(rows, "context_precision")
        ]
        longest = [max(map(length, row["contexts"])) for row in rows]
        closest = [
            max(overlap(row["question"], [each]) for each in row["contexts"]) for row in rows
        ]
        truth = [row["any_context_relevant"] for row in rows]
        table.add(
            name,
            "AUROC of the most useful passage",
            rows,
            roc_auc_score,
            truth,
            best,
            longest,
            closest,
        )
    rows = table.read("", swapped_answers(table.arguments.folder))
    truth, scores = (
        [row["relevant"] for row in rows],
        list(map(hard, table.score(rows, "answer_relevancy"))),
    )
    baselines = (
        [length(r["answer"]) for r in rows],
        [overlap(r["question"], [r["answer"]]) for r in rows],
    )
    table.add(
        "swapped answers",
        "AUROC of `answer_relevancy`",
        rows,
        roc_auc_score,
        truth,
        scores,
        *baselines,
    )


def is_right(row, score):
    """A right answer must score 1. In a faulty one, a rejected span must overlap the fault."""
    if row["faithful"]:
        return score.value == 1
    rejected = (each.span for each in score.evidence if each.verdict is False)
    return any(overlaps(span, row["unsupported_spans"]) for span in rejected)


def realistic_answers(table, names):
    found = {}
    for name in names:
        rows = table.read("", answer_pairs(name))
        scores = table.score(rows, "faithfulness")
        found[name] = [(row, is_right(row, score)) for row, score in zip(rows, scores, strict=True)]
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
        rows = table.read("", refusals(name))
        judged = list(zip(rows, table.score(rows, "refusal_rate"), strict=True))
        for kind in (True, False):
            some = [score.value == kind for row, score in judged if row["refusal"] == kind]
            yield f"{sum(some)} of {len(some)}"

    print_table(["Right", "Refusals", "Look-alikes"], ([name, *shares(name)] for name in names))


def labelled_sets(table):
    print_row(["Set (rows)", "Measure", "Judge", "Length", "Word overlap"])
    print_row(["---"] * 5)
    ragtruth = faithfulness(table, "ragtruth_qa")
    faithfulness(table, "citecheck_zh")
    for part in (conversations, minimal_pairs, correctness, relevance):
        part(table)
    for name in ("ragtruth_summary", "expertqa_claims") if table.arguments.unfitted else ():
        faithfulness(table, name)
    print(f"\n{table.missing} scores were unscored or failed, and counted as 1.")
    spans_and_escalation(*ragtruth)


def spans_and_escalation(rows, scores):
    both = ours = theirs = 0
    for row, score in zip(rows, scores, strict=True):
        marked = {at for e in score.evidence if e.verdict is False for at in range(*e.span)}
        truly = {at for span in row["unsupported_spans"] for at in range(*span)}
        both, ours, theirs = both + len(marked & truly), ours + len(marked), theirs + len(truly)
    precision, recall = both / max(ours, 1), both / theirs
    print(f"Characters marked on ragtruth_qa: precision {precision:.2f}, recall {recall:.2f}\n")
    claims = [
        (e.probability, e.verdict == is_marked(e.span, row["unsupported_spans"]))
        for row, score in zip(rows, scores, strict=True)
        for e in score.evidence
        if e.probability is not None
    ]
    if claims:
        chances, wrong = np.array(claims).T
        print(f"{wrong.mean():.1%} of {len(claims)} verdicts differ from the labels.\n")
        bands = {
            (low, 1 - low): (low <= chances) & (chances <= 1 - low) for low in (0.4, 0.3, 0.2, 0.1)
        }
        print_table(
            ["`uncertain`", "Claims escalated", "Errors among them, of all errors"],
            (
                [f"({a:g}, {b:g})", f"{sent.mean():.0%}", f"{wrong[sent].sum() / wrong.sum():.0%}"]
                for (a, b), sent in bands.items()
            ),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--limit", type=int, help="the most rows to take from each set")
    parser.add_argument("--memory", help="a file in which to keep the local models' outputs")
    parser.add_argument(
        "--unfitted", action="store_true", help="add two sets that no head has seen"
    )
    parser.add_argument("--held-out", action="store_true", help="add the answers kept from tuning")
    models.add_models(parser)
    table = Table(parser.parse_args())
    labelled_sets(table)
    kept = table.arguments.held_out
    realistic_answers(table, [f"development_{each}" for each in "abc"] + ["held_out"] * kept)
    development = [f"development_refusals_{each}" for each in "ab"]
    refusals_and_look_alikes(table, development + ["held_out_refusals"] * kept)
