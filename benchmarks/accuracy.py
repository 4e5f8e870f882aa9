"""How well a judge agrees with people, beside the untrained models, word overlap and length."""

import argparse

import numpy as np
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from common import print_row, print_table
from labelled import CHOSEN_ON, DEVELOPMENT, LEFT_OUT, TRAINED_ON, Sets, is_marked, swapped_answers
from rageval.cli import models
from rageval.text.words import length, terms
from realistic import realistic_answers, refusals_and_look_alikes
from table import HEADER, Table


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


def each_of(value, judged):
    return [list(map(value, scores)) for scores in judged]


def faithfulness_baselines(rows):
    return [overlap(r["answer"], r["contexts"]) for r in rows], [-length(r["answer"]) for r in rows]


def faithfulness(table, name):
    rows = table.read(name)
    judged, truth = table.scores(rows, "faithfulness"), [row["faithful"] for row in rows]
    ranked = each_of(soft, judged), faithfulness_baselines(rows)
    auroc = table.add(name, "AUROC", rows, roc_auc_score, truth, *ranked)
    accuracy = table.add(
        name, "Balanced accuracy", rows, flagged_or_not, truth, each_of(hard, judged)
    )
    return auroc, accuracy


def left_out(table):
    found = zip(*(faithfulness(table, name) for name in LEFT_OUT), strict=True)
    for measure, figures in zip(("AUROC", "Balanced accuracy"), found, strict=True):
        means = [f"{np.mean(each):.3f}" if each[0] else "" for each in zip(*figures, strict=True)]
        print_row([f"**Mean of those {len(LEFT_OUT)}**", "Nothing", measure, *means])


def conversations(table):
    def spearman(truth, scores):
        return spearmanr(truth, scores)[0]

    rows = table.read(name := "mtrag_human")
    truth, judged = [r["human_faithfulness"] for r in rows], table.scores(rows, "faithfulness")
    stored = [row["machine_scores"]["ragas_faithfulness"] for row in rows]
    for measure, *columns in (
        ("Spearman", each_of(hard, judged), faithfulness_baselines(rows)),
        ("Spearman of the soft score", each_of(soft, judged)),
        ("Spearman of the stored scores of Ragas with an LLM", [stored]),
    ):
        table.add(name, measure, rows, spearman, truth, *columns)


def correctness(table):
    name, sides = "ragchecker_pairs", ("answer", "answer_b")
    # An empty answer is unscored by rule, whatever the judge.
    rows = [row for row in table.read(name) if all(row[side].strip() for side in sides)]
    first, second = (each_of(soft, table.scores(rows, "factual_correctness", s)) for s in sides)
    gains = [np.subtract(b, a).tolist() for a, b in zip(first, second, strict=True)]
    longer = [length(row["answer_b"]) - length(row["answer"]) for row in rows]
    closer = [
        word_f1(r["answer_b"], r["ground_truth"]) - word_f1(r["answer"], r["ground_truth"])
        for r in rows
    ]
    votes, measure = [r["human_overall_preference"] for r in rows], "Pearson, `factual_correctness`"
    table.add(name, measure, rows, by_votes, votes, gains, (closer, longer))


def completeness(table):
    rows = table.read(name := "evouna_nq")
    recalled = [
        max(overlap(each, [r["answer"]]) for each in r["ground_truth"].split("/")) for r in rows
    ]
    judged = each_of(soft, table.scores(rows, "answer_completeness"))
    truth, baselines = [r["correct"] for r in rows], (recalled, [length(r["answer"]) for r in rows])
    table.add(name, "AUROC, `answer_completeness`", rows, roc_auc_score, truth, judged, baselines)


def usefulness(table, name):
    def best(score):
        chances = (e.verdict if e.probability is None else e.probability for e in score.evidence)
        return max(chances, default=0)

    rows = table.read(name)
    judged = each_of(best, table.scores(rows, "context_precision"))
    longest = [max(map(length, row["contexts"])) for row in rows]
    closest = [max(overlap(row["question"], [each]) for each in row["contexts"]) for row in rows]
    truth, measure = [r["any_context_relevant"] for r in rows], "AUROC of the most useful passage"
    table.add(name, measure, rows, roc_auc_score, truth, judged, (closest, longest))


def relevancy(table):
    rows, name = list(swapped_answers(table.read)), "swapped answers"
    truth, judged = [r["relevant"] for r in rows], table.scores(rows, "answer_relevancy")
    shared = [overlap(row["question"], [row["answer"]]) for row in rows]
    columns = each_of(hard, judged), (shared, [length(row["answer"]) for row in rows])
    table.add(name, "AUROC, `answer_relevancy`", rows, roc_auc_score, truth, *columns)


def labelled_sets(table):
    print_row(HEADER)
    print_row(["---"] * len(HEADER))
    left_out(table)
    for name in ("ragtruth_qa", "citecheck_zh", "minimal_pairs"):
        faithfulness(table, name)
    for part in (conversations, correctness, completeness, relevancy):
        part(table)
    for name in ("nomiracl_en", "nomiracl_zh"):
        usefulness(table, name)
    for name in (*CHOSEN_ON, *TRAINED_ON):
        faithfulness(table, name)
    print(f"\n{table.missing} scores were unscored or failed, and counted as 1.")
    rows = table.read("ragtruth_qa")
    spans_and_escalation(rows, table.scores(rows, "faithfulness")[0])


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
    Sets.add_arguments(parser)
    parser.add_argument("--alone", action="store_true", help="leave out the untrained models")
    parser.add_argument("--held-out", action="store_true", help="add the answers kept from tuning")
    models.add_models(parser)
    arguments = parser.parse_args()
    table, kept = Table(arguments), arguments.held_out
    labelled_sets(table)
    realistic_answers(table, [*DEVELOPMENT, *["held_out"] * kept])
    development = [f"development_refusals_{each}" for each in "ab"]
    refusals_and_look_alikes(table, development + ["held_out_refusals"] * kept)
