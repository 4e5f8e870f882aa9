"""How well an LLM judge or a cascade agrees with labels on faithfulness, and for how many tokens.

    python llm_accuracy.py LABELLED --llm MODEL [--base-url URL] [--language chinese]
    python llm_accuracy.py LABELLED --escalate-to MODEL

Tokens are those of prompts, schemas and replies, as the endpoint counts them or else as estimated.
"""

import argparse
import zlib

from common import print_table
from labelled import Sets, answer_pairs, sample_of
from memory import Memory
from rageval import evaluate
from rageval.cli import models
from rageval.judges import Cascade
from realistic import is_right
from table import interval


def one_twin(name):
    """A model that read both twins of a pair would see the fault by their difference."""
    rows = answer_pairs(name)
    return [row for row in rows if zlib.crc32(row["group"].encode()) % 2 == row["faithful"]]


def read(name, arguments):
    sets = Sets(arguments.labelled, "", arguments.limit)
    if name.startswith("development"):
        return one_twin(name)[: arguments.limit]
    if name.endswith(":choosing"):
        return sets.for_choosing(name.partition(":")[0])
    return sets.for_figures(name)


def balanced(truth, passed):
    shares = [[p == t for p, t in zip(passed, truth, strict=True) if t == each] for each in (0, 1)]
    return sum(sum(each) / max(len(each), 1) for each in shares) / 2


def measure(name, rows, result):
    scores = [row.scores["faithfulness"] for row in result.rows]
    if failed := sum(each.status == "failed" for each in scores):
        return [name, f"{failed} of {len(rows)} failed"]
    truth, passed = [row["faithful"] for row in rows], [each.value in (1, None) for each in scores]
    counts = [sum(t == kind != p for t, p in zip(truth, passed, strict=True)) for kind in (1, 0)]
    faulty = [(r, s) for r, s in zip(rows, scores, strict=True) if r.get("unsupported_spans")]
    return [
        f"{name} ({len(rows)})",
        f"{balanced(truth, passed):.3f} {interval(rows, balanced, truth, passed)}",
        f"{counts[0]} of {sum(truth)}",
        f"{counts[1]} of {len(rows) - sum(truth)}",
        f"{sum(is_right(*each) for each in faulty)} of {len(faulty)}",
        f"{result.usage.requests / len(rows):.2f}; {result.usage.tokens / len(rows):,.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", help="the folder of the labelled sets")
    parser.add_argument("--sets", default="ragtruth_qa,development_a", help="SET[:choosing],...")
    parser.add_argument("--limit", type=int, default=200, help="the most rows from a set")
    parser.add_argument("--memory", help="a file in which to keep the local models' outputs")
    models.add_models(parser)
    arguments = parser.parse_args()
    judge = None if arguments.llm else Memory(arguments.memory).judge()
    if arguments.escalate_to and judge:
        judge = Cascade(models.llm_judge(arguments.escalate_to, arguments), judge)
    judge, lines = judge or models.judge(arguments), []
    for name in arguments.sets.split(","):
        rows = read(name, arguments)
        result = evaluate(map(sample_of, rows), ["faithfulness"], judge, cache=False)
        lines.append(measure(name, rows, result))
    header = "Set (rows)|Balanced accuracy|False alarms|Misses|Fault marked|Requests; tokens, a row"
    print_table(header.split("|"), lines)
