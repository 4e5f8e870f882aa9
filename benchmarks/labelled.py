"""The labelled sets, and the local judge with its models' outputs remembered."""

import csv
import json
import sqlite3
import zlib
from pathlib import Path

import numpy as np

from common import HERE
from rageval import Sample
from rageval.datasets.cells import read_history
from rageval.judges import LocalJudge

FOLDS = 5
_WIDTH = 384


def read_set(folder, name):
    if name == "answers":
        return list(answer_pairs("development_a", "development_b", "development_c"))
    with (Path(folder) / f"{name}.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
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


def fold_of(row):
    return zlib.crc32(row["group"].encode()) % FOLDS


def sample_of(row, answer="answer"):
    history = read_history(row.get("history") or []) or ()
    return Sample(
        row["question"], row["contexts"], row[answer], row.get("ground_truth"), history=history
    )


class Memory:
    """Each fold judges the same texts, so a model reads each pair once. A file outlasts the run."""

    def __init__(self, path=None):
        self._store = sqlite3.connect(path or ":memory:", timeout=600, check_same_thread=False)
        self._store.execute("CREATE TABLE IF NOT EXISTS n (m, a, b, v, PRIMARY KEY (m, a, b))")

    def judge(self, heads=None, kind=LocalJudge, **settings):
        judge = kind(**settings)
        judge._heads = heads or judge._heads
        for model in {judge._nli, judge._english, judge._reranker}:
            model.get = self._remembering(model.source, model.get)
        judge._encoder.if_at_hand = self._remembering_vectors(judge._encoder.get)
        return judge

    def _remembering_vectors(self, load):
        async def read(texts, layers=False):
            keys = [(text, layers) for text in texts]
            if new := [key for key in keys if self._find("encoder", key) is None]:
                vectors = await (await load())([text for text, _ in new], layers=layers)
                rows = [
                    ("encoder", *k, v.astype("f4").tobytes())
                    for k, v in zip(new, vectors, strict=True)
                ]
                with self._store:
                    self._store.executemany("INSERT OR IGNORE INTO n VALUES (?, ?, ?, ?)", rows)
            found = np.array([np.frombuffer(self._find("encoder", key)[0], "f4") for key in keys])
            return found.reshape(len(keys), -1, _WIDTH) if layers else found

        async def get():
            return read

        return get

    def _remembering(self, source, load):
        async def read(pairs):
            if new := [pair for pair in pairs if self._find(source, pair) is None]:
                outputs = await (await load())(new)
                rows = [(source, *p, json.dumps(o)) for p, o in zip(new, outputs, strict=True)]
                with self._store:
                    self._store.executemany("INSERT OR IGNORE INTO n VALUES (?, ?, ?, ?)", rows)
            return [json.loads(self._find(source, pair)[0]) for pair in pairs]

        async def get():
            return read

        return get

    def _find(self, source, pair):
        query = "SELECT v FROM n WHERE m = ? AND a = ? AND b = ?"
        return self._store.execute(query, (source, *pair)).fetchone()


def answer_pairs(*names):
    """A right answer and its twin with one fault, which `wrong` quotes. All are model-labelled."""
    for name in names:
        for pair in _answers(name):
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
    return [{**row, "group": row["id"], "contexts": []} for name in names for row in _answers(name)]


def _answers(name):
    return map(json.loads, (HERE / "answers" / f"{name}.jsonl").read_bytes().splitlines())
