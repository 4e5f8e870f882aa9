"""Whether reading takes time in proportion to the text, also for text that repeats one thing."""

import time

from common import print_table
from rageval.text.citations import citations
from rageval.text.claims import split
from rageval.text.passages import PassageIndex
from rageval.text.quantities import quantities

REPEATED = [
    *("The ferry leaves at 6 p.m. [1], and it costs $9. ", "如果下雨，渡轮停航，票价是九元。"),
    *("- item\n", "  - a\n- b:\n", "## Plan\n$5\n", "| a | b |\n|---|---|\n", "a,b,c\n", "> "),
    *("<tr><td>a</td>", "<table>", "<think>", "</think>", '{"a": [', '{"a": 1}\n', "```\n", "`a"),
    *("[", "[1]", "(a. ", "**", "a", "1", "1,", " ", "\n", "一", "a, ", "Sources:\n", "so ", "😊"),
    *("<details><summary>Think", "<tr><td rowspan=99 colspan=99>a", "[a](", "it and is ", "a:\n"),
]
WAYS = {
    "An answer": lambda text: (split(text), list(citations(text))),
    "A passage": lambda text: PassageIndex([text]),
    "Values": quantities,
}


def seconds(way, text):
    start = time.process_time()
    way(text)
    return time.process_time() - start


rows = []
for name, way in WAYS.items():
    way(REPEATED[0] + REPEATED[1])
    found = []
    for part in REPEATED:
        short, long = (seconds(way, part * (size // len(part))) for size in (10_000, 40_000))
        found.append((long / max(short, 0.02), long, part))
    worst, slowest = max(found), max(found, key=lambda each: each[1])
    rows.append([name, f"{worst[0]:.1f} (`{worst[2]!r}`)", f"{slowest[1]:.1f} s"])
print_table(["Read as", "Worst ratio for 4 times the text", "Slowest 40,000 characters"], rows)
