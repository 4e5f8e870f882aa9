"""The labelled sets, and which of their rows served to choose or fit anything."""

import csv
import gzip
import json
import random
import zlib
from pathlib import Path

from common import HERE
from rageval import Sample
from rageval.datasets.cells import read_history
from rageval.text.claims import split
from rageval.text.words import terms

CHOSEN_ON = ("gensearch", "summedits", "d2t_spans")
"""No network was trained on these. They chose the design, and the heads are fitted to them."""
PARTLY_CHOSEN_ON = ("ragtruth_qa", "mtrag_human", "citecheck_zh", "evouna_nq")
"""Likewise for two fifths of their groups. Figures come from the rest."""
LEFT_OUT = ("ragtruth_summary", "expertqa_claims", "quintd", "fool_me_twice", "q2", "dialfact")
"""Labelled by people, and used for nothing but the figures."""
TRAINED_ON = ("infotabs", "cmrc2018_swaps_zh")
DEVELOPMENT = ("development_a", "development_b", "development_c")


class Sets:
    """From the folders of the labelled sets and of the training sets. Large sets are sampled."""

    def __init__(self, labelled, training, limit):
        self._labelled, self._training, self._limit = Path(labelled), Path(training), limit

    @staticmethod
    def add_arguments(parser):
        parser.add_argument("labelled", help="the folder of the labelled sets")
        parser.add_argument("training", help="the folder of the training sets")
        parser.add_argument("--limit", type=int, default=200, help="the most rows from a set")
        parser.add_argument("--memory", help="a file in which to keep the local models' outputs")

    def for_figures(self, name):
        rows = self._all(name)
        return self._some([r for r in rows if not (name in PARTLY_CHOSEN_ON and _chooses(r))])

    def for_choosing(self, name):
        rows = self._all(name)
        return self._some([r for r in rows if name not in PARTLY_CHOSEN_ON or _chooses(r)])

    def _some(self, rows):
        random.Random(0).shuffle(rows)
        return rows[: self._limit]

    def _all(self, name):
        if (path := self._training / "grounding" / f"{name}.jsonl.gz").exists():
            return list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))
        return read_set(self._labelled, name)


def read_set(folder, name):
    rows = list(map(json.loads, (Path(folder) / f"{name}.jsonl").read_bytes().splitlines()))
    if name == "minimal_pairs":
        rows = [{**row, "group": row["contexts"][0]} for row in rows] + list(_our_pairs())
    return [row for row in rows if row["contexts"] or name != "mtrag_human"]


def _our_pairs():
    """Invented for this project, and model-labelled."""
    with (HERE / "minimal_pairs.tsv").open(encoding="utf-8") as lines:
        for pair in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            for side in ("supported", "unsupported"):
                row = {"group": pair["context"], "question": "", "contexts": [pair["context"]]}
                yield {**row, "answer": pair[side], "faithful": side == "supported"}


def _chooses(row):
    return zlib.crc32(row["group"].encode()) % 5 < 2


def sample_of(row, answer="answer"):
    history = read_history(row.get("history") or []) or ()
    return Sample(
        row["question"], row["contexts"], row[answer], row.get("ground_truth"), history=history
    )


def overlaps(span, marked):
    return any(start < span[1] and span[0] < end for start, end in marked)


def is_marked(span, marked):
    overlap = sum(max(0, min(span[1], end) - max(span[0], start)) for start, end in marked)
    return overlap >= min(8, (span[1] - span[0]) / 2)


def with_another(read):
    """Real answers, each with one to another question: a random one, or that most alike."""
    draws = random.Random(0)
    for name in ("ragtruth_qa", "evouna_nq", "citecheck_zh"):
        rows = [{**row, "answer": row.get("full_answer", row["answer"])} for row in read(name)]
        rows = list({row["question"]: row for row in rows if split(row["answer"])}.values())[:60]
        for number, row in enumerate(rows):
            others = [other for other in rows if other["group"] != row["group"]]
            asked = set(terms(row["question"]))
            alike = max(others, key=lambda other: len(asked.intersection(terms(other["question"]))))
            yield row, alike if number % 2 else draws.choice(others)


def swapped_answers(read):
    for row, other in with_another(read):
        yield {**row, "history": [], "relevant": True}
        yield {**row, "answer": other["answer"], "relevant": False}


def answer_pairs(*names):
    """A right answer and its twin with one fault, which `wrong` quotes. All are model-labelled."""
    for name in names:
        for pair in invented(name):
            shared = {**pair, "group": f"{name} {pair['pair']}"}
            yield {**shared, "answer": pair["right"], "faithful": True, "unsupported_spans": []}
            start = pair["faulty"].index(pair["wrong"])
            spans = [(start, start + len(pair["wrong"]))]
            yield {
                **shared,
                "answer": pair["faulty"],
                "faithful": False,
                "unsupported_spans": spans,
            }


def refusals(*names):
    return [{**row, "group": row["id"], "contexts": []} for name in names for row in invented(name)]


def invented(name):
    return list(map(json.loads, (HERE / "answers" / f"{name}.jsonl").read_bytes().splitlines()))
