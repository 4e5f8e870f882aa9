"""Writes a test set from real passages, and a sheet on which a second reader can rate it blind.

    python generator.py LABELLED OUT --llm MODEL      writes OUT/testset.jsonl and OUT/sheet.jsonl
    python generator.py LABELLED OUT                  tallies OUT/ratings.jsonl

The sheet has no kinds. A rating has the row's `id` and true or false for each of ASKED.
"""

import argparse
import json
import random
from pathlib import Path

from common import print_table
from labelled import read_set
from rageval.cli import models
from rageval.testset import Testset, TestsetGenerator

KINDS = {"simple": 0.4, "reasoning": 0.25, "multi_context": 0.2, "unanswerable": 0.15}
ASKED = ("standalone", "natural", "answerable", "answer_right", "several_steps", "needs_two")


def documents(labelled):
    """The passages that were retrieved for a few questions, so that some are related."""
    found = {}
    for name, count in (("mtrag_human", 4), ("nomiracl_zh", 3)):
        for row in random.Random(1).sample(read_set(labelled, name), count):
            long = [text for text in row["contexts"] if len(text) > 150]
            found |= {f"{name} {row['id']} {at}": text for at, text in enumerate(long[:3])}
    return found


def write(arguments):
    texts = documents(arguments.labelled)
    testset = TestsetGenerator(models.llm_judge(arguments.llm, arguments)).generate(
        [{"id": name, "text": text} for name, text in texts.items()],
        40,
        KINDS,
        max_workers=arguments.max_workers,
    )
    testset.save(arguments.out / "testset.jsonl")
    sheet = [
        {key: row[key] for key in ("id", "question", "ground_truth")}
        | {"passages": row["contexts"] or [texts[name] for name in row["sources"]]}
        for row in sorted(testset, key=lambda row: row["id"])
    ]
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in sheet)
    (arguments.out / "sheet.jsonl").write_text("".join(lines), "utf-8")
    print(f"{len(texts)} passages gave {len(testset)} questions for {testset.usage}. Rejected:")
    print(*testset.rejected, sep="\n")


def tally(out):
    rated = {r["id"]: r for r in map(json.loads, (out / "ratings.jsonl").read_bytes().splitlines())}
    rows = list(Testset.load(out / "testset.jsonl"))
    by_kind = {kind: [rated[row["id"]] for row in rows if row["kind"] == kind] for kind in KINDS}
    print_table(
        ["Kind", "Questions", *ASKED],
        ([k, len(v), *(sum(r[name] for r in v) for name in ASKED)] for k, v in by_kind.items()),
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labelled", help="the folder of the labelled sets")
parser.add_argument("out", type=Path, help="a folder")
models.add_models(parser)
given = parser.parse_args()
write(given) if given.llm else tally(given.out)
