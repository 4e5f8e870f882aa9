"""The local judge's speed on ragtruth_qa, beside the plain way: speed.py LABELLED_FOLDER [ROWS].

The plain way is the same model in float32 through transformers, reading each answer sentence
against each whole context, a sample's pairs in one batch.
"""

import resource
import sys
import time

import torch
from sklearn.metrics import roc_auc_score
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from common import print_table
from labelled import read_set, sample_of
from rageval import evaluate
from rageval.judges.local.tiers import TIER
from rageval.text.sentences import sentences

ENGLISH_NLI_MODEL = TIER["english"]["source"]


def ours(rows):
    result = evaluate(map(sample_of, rows), ["faithfulness"])
    return [1 if (soft := row.scores["faithfulness"].soft) is None else soft for row in result.rows]


def plain_way():
    tokenizer = AutoTokenizer.from_pretrained(ENGLISH_NLI_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(
        ENGLISH_NLI_MODEL, dtype=torch.float32
    )

    @torch.inference_mode()
    def score(row):
        said = [row["answer"][start:end] for start, end in sentences(row["answer"])]
        pairs = [(context, sentence) for sentence in said for context in row["contexts"]]
        batch = tokenizer(pairs, padding=True, truncation=True, max_length=512, return_tensors="pt")
        entailed = model(**batch).logits.softmax(-1)[:, model.config.label2id["entailment"]]
        return entailed.view(len(said), -1).amax(1).mean().item()

    return lambda rows: list(map(score, rows))


def measure(name, score, rows):
    score(rows[:1])  # loads and warms the model
    start = time.perf_counter()
    scores = score(rows)
    seconds = (time.perf_counter() - start) / len(rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    auroc = roc_auc_score([row["faithful"] for row in rows], scores)
    return seconds, [name, f"{seconds:.2f} s", f"{auroc:.3f}", f"{peak:.1f} GB"]


every = read_set(sys.argv[1], "ragtruth_qa")
some = every[:: max(len(every) // int(sys.argv[2] if sys.argv[2:] else 60), 1)]
fast, first = measure("rageval", ours, some)
slow, second = measure("The plain way", plain_way(), some)
print_table([f"{len(some)} answers", "An answer", "AUROC", "Peak memory so far"], [first, second])
print(f"{slow / fast:.1f} times as fast")
