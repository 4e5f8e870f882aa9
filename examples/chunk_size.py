"""Which chunk size finds the answers best? No API key, no generator, no judge.

python examples/chunk_size.py

Each size gets the same room in the prompt, so small chunks come in greater numbers. The corpus and
its labels are invented and model-labelled.
"""

import csv
import math
from collections import Counter
from pathlib import Path

from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from rageval import compare
from rageval_langchain import evaluate_retriever

SIZES, ROOM = (100, 300, 900), 900  # characters


def read(name):
    with (Path(__file__).parent / "reranker" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


pages = {page["id"]: page["text"] for page in read("corpus.tsv")}
handbook = "\n\n".join(pages.values())
questions = [
    {"question": row["question"], "reference_contexts": [pages[row["reference_context_ids"]]]}
    for row in read("questions.tsv")
]


def triples(text):
    return {text[at : at + 3].lower() for at in range(len(text) - 2)}


def retriever(size):
    """Stands in for yours. It ranks chunks by the rare runs of letters that they share."""
    chunks = {handbook[at : at + size]: None for at in range(0, len(handbook), size)}
    held = {chunk: triples(chunk) for chunk in chunks}
    counts = Counter(each for some in held.values() for each in some)

    def search(question):
        def fit(chunk):
            shared = sorted(held[chunk] & triples(question))
            return sum(math.log(len(chunks) / counts[each]) for each in shared)

        return [Document(each) for each in sorted(chunks, key=fit, reverse=True)[: ROOM // size]]

    return RunnableLambda(search)


runs = {f"{size} characters": evaluate_retriever(retriever(size), questions) for size in SIZES}
for name, result in runs.items():
    print(f"{name}\n{result}\n")

best = max(runs, key=lambda name: runs[name]["recall_at_k"])
comparison = compare({best: runs[best], **runs}, metrics=["recall_at_k"])
print(comparison)
close = [each.run for each in comparison.differences if each.verdict == "unclear"]
print(
    f"\nUnclear: {best} leads, but not clear of {' or '.join(close)}."
    if close
    else f"\nWinner: {best}."
)
