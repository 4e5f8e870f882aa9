"""The local judge with its models' outputs remembered, so that a stopped benchmark can go on."""

import json
import sqlite3

import numpy as np

from rageval.judges import LocalJudge
from rageval.judges.local.weights import digest

_WIDTH = 384


class Memory:
    def __init__(self, path=None):
        self._store = sqlite3.connect(path or ":memory:", timeout=600, check_same_thread=False)
        self._store.execute("PRAGMA journal_mode = WAL")
        self._store.execute("PRAGMA synchronous = OFF")
        self._store.execute("CREATE TABLE IF NOT EXISTS n (m, a, b, v, PRIMARY KEY (m, a, b))")

    def judge(self, kind=LocalJudge, *, trained=True, **settings):
        """If not `trained`, it has neither our adapters nor our heads."""
        judge = kind(**settings)
        for model in {judge._nli, judge._english, judge._reranker}:
            adapter = model.spec.adapter if trained else None
            model.spec = model.spec._replace(adapter=adapter)
            key = model.source + (digest(adapter) if adapter else "")
            model.get = self._remembering(key, model.get, json.dumps, json.loads)
        judge._encoder.if_at_hand = self._remembering_vectors(judge._encoder.get)
        return judge

    def _remembering_vectors(self, load):
        async def by_layers():
            encoder = await load()
            return lambda keys: encoder([text for text, _ in keys], layers=True)

        remembered = self._remembering(
            "encoder",
            by_layers,
            lambda vectors: vectors.astype("f4").tobytes(),
            lambda stored: np.frombuffer(stored, "f4").reshape(-1, _WIDTH),
        )

        async def read(texts, layers=False):
            found = np.array(await (await remembered())([(text, "") for text in texts]))
            return found if layers else found[:, 0]

        async def get():
            return read

        return get

    def _remembering(self, model, load, write, parse):
        async def read(keys):
            if new := [key for key in keys if self._find(model, key) is None]:
                outputs = await (await load())(new)
                rows = [(model, *key, write(each)) for key, each in zip(new, outputs, strict=True)]
                with self._store:
                    self._store.executemany("INSERT OR IGNORE INTO n VALUES (?, ?, ?, ?)", rows)
            return [parse(self._find(model, key)[0]) for key in keys]

        async def get():
            return read

        return get

    def _find(self, model, key):
        query = "SELECT v FROM n WHERE m = ? AND a = ? AND b = ?"
        return self._store.execute(query, (model, *key)).fetchone()
