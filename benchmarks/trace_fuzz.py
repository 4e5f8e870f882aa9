"""Whether any text or any shape of trace makes the assembler take more than linear time.

Each awkward text is put into each kind of place in recorded traces, at two sizes. Four times the
input should take about four times as long.
"""

import json
import random
import time
from pathlib import Path

from common import print_table
from rageval.traces.assembler import assemble
from rageval.traces.formats import read_spans
from rageval.traces.span import Span

TRACES = Path(__file__).parents[1] / "tests" / "fixtures" / "traces"
SMALL, TIMES, NOTICEABLE = 10_000, 4, 0.05
UNITS = [
    *"\\ \n\t{[(<&\"'`*_#-.,:;=|/@0aA。，的\x00",
    *(
        "\n\n",
        " \n",
        "a ",
        "a: b\n",
        "a:",
        "&#",
        "&a",
        "<a ",
        "<a.",
        "Ab",
        "Ab(",
        "1.",
        "[1]",
        "a. ",
    ),
    *('{"', "{'a':", "\\u", "\\n", "a_", "a-", "Thought:", "Observation: a\n", "\nAnswer:", "yes "),
    *("Document(", "page_content='", "Source 1:\n", "Human: ", "<think>", "---\n", "Error: "),
]
OPENINGS = ("", "", "Thought:", "{", "[", "<", "Ab(a=")
KIND = "openinference.span.kind"


def recordings():
    for path in sorted(TRACES.glob("*/*.otlp.jsonl")):
        expected = path.with_name(path.name.replace("otlp.jsonl", "expected.json"))
        if path.stat().st_size < 150_000 and expected.exists():
            known = json.dumps(json.loads(expected.read_text()), ensure_ascii=False)
            # Texts that every span spells alike, however often they are nested in JSON.
            texts = [
                t for t in known.split('"')[1::2] if len(t) > 15 and " " in t and "\\" not in t
            ]
            if texts:
                yield path, list(read_spans(path)), texts


def swapped(value, old, new):
    if isinstance(value, dict):
        return {key: swapped(item, old, new) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [swapped(item, old, new) for item in value]
    if not isinstance(value, str) or old not in value:
        return value
    try:
        return json.dumps(swapped(json.loads(value), old, new), ensure_ascii=False)
    except ValueError:
        return value.replace(old, new)


def with_text(spans, old, opening, unit, is_kept):
    def made(size):
        new = opening + old * is_kept + unit * (size // len(unit)) + "x"
        return [
            span._replace(
                attributes=swapped(span.attributes, old, new), events=swapped(span.events, old, new)
            )
            for span in spans
        ]

    return made


def step(number, parent, kind=None, **attributes):
    named = {key.replace("__", "."): value for key, value in attributes.items()}
    ids = "a" * 32, f"{number:016x}", None if parent is None else f"{parent:016x}"
    return Span(*ids, "step", number, number + 1, named | ({KIND: kind} if kind else {}))


def request(first, parent, wrapped=True):
    page, asked, said = (f"{what} {first} of the ferry." for what in ("Page", "Which", "It is"))
    above = first if wrapped else parent
    return [
        *[step(first, parent, "CHAIN", input__value=asked, output__value=said)] * wrapped,
        step(first + 1, above, "RETRIEVER", retrieval__documents__0__document__content=page),
        step(first + 2, above, "LLM", input__value=f"{page}\n{asked}", output__value=said),
    ]


def many(make):
    return lambda size: request(1, None) + [s for n in range(size // 20) for s in make(10 + 3 * n)]


SHAPES = {
    "orphans": many(lambda n: [step(n, 10**9 + n)]),
    "known orphans": many(lambda n: [step(n, 10**9 + n, "CHAIN")]),
    "roots": many(lambda n: [step(n, None)]),
    "nested spans": many(lambda n: [step(n, n - 3 if n > 10 else 1)]),
    "nested chains": many(lambda n: [step(n, n - 3 if n > 10 else 1, "CHAIN")]),
    "nested models": many(
        lambda n: [step(n, n - 3 if n > 10 else 1, "LLM", input__value="a", output__value="b")]
    ),
    "nested tools": many(
        lambda n: [step(n, n - 3 if n > 10 else 1, "TOOL", output__value=f"r{n}")]
    ),
    "a cycle": many(lambda n: [step(n, n + 3, "CHAIN"), step(n + 1, n + 1)]),
    "requests with no parent": many(lambda n: request(n, 10**9)),
    "loose requests": many(lambda n: request(n, 10**9, wrapped=False)),
    "steps in one request": many(lambda n: request(n, 1, wrapped=False)),
    "tools in one request": many(lambda n: [step(n, 1, "TOOL", output__value=f"Result {n} here")]),
}


def seconds(spans):
    start = time.process_time()
    assemble(spans)
    return time.process_time() - start


def trials():
    draws, recorded = random.Random(0), list(recordings())
    yield from SHAPES.items()
    for unit in UNITS:
        for path, spans, texts in draws.sample(recorded, 24):
            old, opening = draws.choice(texts), draws.choice(OPENINGS)
            name = f"{opening!r} + {unit!r} for {old[:20]!r} in {path.parent.name}/{path.stem}"
            yield name, with_text(spans, old, opening, unit, draws.random() < 0.5)


rows = []
for name, made in trials():
    if (large := seconds(made(TIMES * SMALL))) > NOTICEABLE:
        large = min(large, seconds(made(TIMES * SMALL)))
        rows.append([name, large, large / min(seconds(made(SMALL)) for _ in range(2))])
print(f"{len(SHAPES) + 24 * len(UNITS)} trials. Of those over {NOTICEABLE} s, the steepest:")
print_table(
    ["Input", "Time", f"Against a {TIMES}th of it"],
    [
        [name, f"{s:.2f} s", f"{r:.1f}x"]
        for name, s, r in sorted(rows, key=lambda row: -row[2])[:25]
    ],
)
