"""One pass over a platform's traces. It adds only what the run file and the platform lack."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rageval._util.jsonable import to_json
from rageval.connectors.base import Connector, batches
from rageval.runs.file import RunWriter, StoredRun
from rageval.sample import Sample

_AT_ONCE = 50


class Pull:
    """The samples of the run file `out`, then the new ones. Those wait in `folder`."""

    def __init__(self, samples: Iterable[Sample], folder: Path, out: Path | None) -> None:
        self._stored = _without_gaps(out) if out and out.is_file() and out.stat().st_size else None
        self._found, self._new = folder / "found.jsonl", folder / "new.jsonl"
        self.found = _save(samples, self._found)
        self.settled = self.new = 0

    def choose(self, metrics: Sequence[str], platform: Connector | None) -> None:
        """Leave out what is scored. Scores that only the run file has go to the `platform`."""
        stored = self._stored
        places = {_key(row.sample): at for at, row in enumerate(stored or ())}

        def new() -> Iterator[Sample]:
            for some in batches(_load(self._found), _AT_ONCE):
                there = platform._settled(some) if platform else set()
                for sample in some:
                    if there.issuperset((sample.span_id, name) for name in metrics):
                        continue
                    if stored is None or (at := places.get(_key(sample))) is None:
                        yield sample
                    elif platform and at not in stored.failed:  # that one is scored again
                        platform.add(stored[at])

        self.new = _save(new(), self._new)
        self.settled = self.found - self.new

    def found_rows(self, column_map: Any) -> Iterator[tuple[str, Sample]]:
        return _placed(_load(self._found))

    def rows(self, column_map: Any) -> Iterator[tuple[str, Sample]]:
        yield from _placed(row.sample for row in self._stored or ())
        yield from _placed(_load(self._new))


def _without_gaps(path: Path) -> StoredRun:
    """A run that was killed has holes, and the traces that belonged there may be out of reach."""
    stored = StoredRun(path)
    if all(map(stored.has, range(len(stored)))):
        return stored
    fresh = path.with_name(f"{path.name}.closing")
    with contextlib.closing(RunWriter(path)) as old, old.locked(wait=False):
        with contextlib.closing(RunWriter(fresh)) as writer:
            writer.start(stored.header)
            for at, row in enumerate(stored):
                writer.add(row, position=at)
            writer.add_usage(stored.usage, samples=len(stored))
        os.replace(fresh, path)
    return StoredRun(path)


def _key(sample: Sample) -> tuple[str | None, str | None]:
    return sample.trace_id, sample.span_id


def _placed(samples: Iterable[Sample]) -> Iterator[tuple[str, Sample]]:
    return ((f"Trace {each.trace_id}", each) for each in samples)


def _save(samples: Iterable[Sample], path: Path) -> int:
    with path.open("w", encoding="utf-8") as file:
        return sum(bool(file.write(to_json(each.to_dict()) + "\n")) for each in samples)


def _load(path: Path) -> Iterator[Sample]:
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from (Sample.from_dict(json.loads(line)) for line in file)
