"""What the reranker is trained on: a text that answers a question, beside a near miss."""

import random
from collections import defaultdict
from pathlib import Path

from examples import HERE, Example, read_lines
from rageval.text.words import length, terms

# The most questions from each public set. No other set is trained on.
PUBLIC = {"squad2": 1000, "selqa": 600, "cmrc2018_zh": 1400, "drcd_zh": 500}
_LONGEST = {"squad2": 120, "selqa": 80, "cmrc2018_zh": 130, "drcd_zh": 130}


def _group(*labelled):
    return [Example([(asked, text)], label) for asked, text, label in labelled]


def _invented(path):
    for case in read_lines(path):
        asked, (useful, *misses) = case["question"], case["passages"]
        yield _group((asked, useful, True), *((asked, m, False) for m in misses))
        for relevant, beside in case["answers"]:
            yield _group((asked, relevant, True), (asked, beside, False))


def _public(folder, name):
    rows = read_lines(Path(folder) / "relevance" / f"{name}.jsonl.gz")
    random.Random(name).shuffle(rows)
    unanswered = defaultdict(list)
    for row in rows:
        if not any(row["relevant"]):
            unanswered[_closest(row["question"], row["contexts"])].append(row["question"])
    for row in rows:
        asked, texts = row["question"], {True: [], False: []}
        for text, label in zip(row["contexts"], row["relevant"], strict=True):
            texts[label] += [text] * (length(text) <= _LONGEST[name])
        if all(texts.values()):
            useful, miss = texts[True][0], (asked, _closest(asked, texts[False]), False)
            if unanswered[useful]:  # the same passage, and a question that it only seems to answer
                miss = unanswered[useful].pop(), useful, False
            yield _group((asked, useful, True), miss)


def _closest(question, texts):
    asked = set(terms(question))
    return max(texts, key=lambda text: len(asked.intersection(terms(text))))


def relevance_examples(folder):
    # The invented cases are short and few, so they are seen twice.
    groups = [each for path in sorted(HERE.glob("relevance/*.jsonl")) for each in _invented(path)]
    return 2 * groups + [
        each for name, most in PUBLIC.items() for each in list(_public(folder, name))[:most]
    ]
