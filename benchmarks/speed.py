"""The local judge's speed on ragtruth_qa, beside the plain way: speed.py LABELLED_FOLDER [ROWS].

The plain way is the same model in float32 through transformers, reading each answer sentence
against each whole context, a sample's pairs in one batch.
"""

import json
import sys
import tempfile
import time

from common import print_table, run_command
from labelled import read_set, sample_of
from rageval import evaluate
from rageval.judges import LocalJudge
from rageval.judges.local.tiers import TIER
from rageval.text.sentences import sentences


def ours(**options):
    def score(rows):
        result = evaluate(map(sample_of, rows), ["faithfulness"], LocalJudge(**options))
        return [
            {each.span: each.verdict for each in row.scores["faithfulness"].evidence}
            for row in result.rows
        ]

    return score


def plain_way():
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    source, pinned = TIER["english"]["source"], {"revision": TIER["english"]["revision"]}
    tokenizer = AutoTokenizer.from_pretrained(source, **pinned)
    model = AutoModelForSequenceClassification.from_pretrained(
        source, dtype=torch.float32, **pinned
    )

    @torch.inference_mode()
    def score(row):
        said = [row["answer"][start:end] for start, end in sentences(row["answer"])]
        pairs = [(context, sentence) for sentence in said for context in row["contexts"]]
        batch = tokenizer(pairs, padding=True, truncation=True, max_length=512, return_tensors="pt")
        return model(**batch).logits.softmax(-1)

    return lambda rows: list(map(score, rows))


def timed(score, rows):
    score(rows[:1])  # loads and warms the model
    start = time.perf_counter()
    found = score(rows)
    return (time.perf_counter() - start) / len(rows), found


def command(rows):
    """Seconds and peak megabytes of `rageval score`, in a new process."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as data:
        data.writelines(json.dumps(sample_of(row).to_dict()) + "\n" for row in rows)
        data.flush()
        return run_command(["score", data.name, "--metrics", "faithfulness"])[1:]


every = read_set(sys.argv[1], "ragtruth_qa")
some = every[:: max(len(every) // int(sys.argv[2] if sys.argv[2:] else 24), 1)]
light, verdicts = timed(ours(), some)
(first, _), (_, peak) = command(some[:1]), command(some)
full, exact = timed(ours(device="cpu"), some)
plain, _ = timed(plain_way(), some)
times = {"onnxruntime": light, "torch": full, "The plain way": plain}
print_table(
    [f"{len(some)} answers", "An answer", "Times as fast"],
    ([name, f"{each:.2f} s", f"{plain / each:.1f}"] for name, each in times.items()),
)
differ = [
    ours_.get(span) != verdict
    for ours_, theirs in zip(verdicts, exact, strict=True)
    for span, verdict in theirs.items()
    if verdict is not None
]
print(f"{sum(differ)} of {len(differ)} verdicts differ between the runtimes.")
print(f"A new process gives its first score in {first:.1f} s, and all in {peak:.0f} MB.")
