"""The labelled sets, and the local judge with its models' outputs remembered."""

import csv
import json
import sqlite3
import zlib
from pathlib import Path

from common import HERE
from rageval import Sample
from rageval.datasets.cells import read_history
from rageval.judges import LocalJudge

FOLDS = 5


def read_set(folder, name):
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
        self._store = sqlite3.connect(path or ":memory:", check_same_thread=False)
        self._store.execute("CREATE TABLE IF NOT EXISTS n (m, a, b, v, PRIMARY KEY (m, a, b))")

    def judge(self, heads=None, kind=LocalJudge, **settings):
        judge = kind(**settings)
        judge._heads = heads or judge._heads
        for model in {judge._nli, judge._english, judge._reranker}:
            model.get = self._remembering(model.source, model.get)
        return judge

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
