"""What the app has answered so far, so that a run which was stopped asks nothing twice."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from rageval.errors import InputError
from rageval.runs.file import RunWriter, StoredRun, new_header
from rageval.runs.resume import REMEDY
from rageval.sample import Sample
from rageval.score import Row


class Answers:
    """Those in the run file `out`, and in `out`.answers: a run file of rows not yet scored."""

    def __init__(
        self, asked: Sequence[Sample], out: str | os.PathLike[str] | None, overwrite: bool
    ) -> None:
        self.found: dict[int, Sample] = {}
        self._lock, self._waiting = threading.Lock(), None
        if out is None:
            return
        run = Path(out).expanduser()
        self._waiting = run.with_name(f"{run.name}.answers")
        if overwrite:
            self.forget()
        for path in (self._waiting, run) * (not overwrite):
            for at, row in (
                StoredRun(path).numbered() if path.is_file() and path.stat().st_size else ()
            ):
                if at >= len(asked) or _key(asked[at]) != _key(row.sample):
                    raise InputError(
                        f"{path} holds a different run: its question {at + 1} differs. {REMEDY}"
                    )
                if row.sample.answer is not None:
                    self.found[at] = row.sample

    def check(self, identity: str | None) -> None:
        """That they are this app's, where it can be told from another."""
        if identity and any(each.metadata.get("app") != identity for each in self.found.values()):
            raise InputError(f"The run file holds the answers of another app. {REMEDY}")

    def add(self, samples: Mapping[int, Sample]) -> None:
        """A conversation at a time. One in which the app failed is asked again."""
        with self._lock:
            self.found |= samples
            if self._waiting and all(each.answer is not None for each in samples.values()):
                writer = RunWriter(self._waiting)
                if writer.is_empty:
                    writer.start(new_header({"metrics": {}}, kind="answers"))
                writer.mend_tail()
                for at, sample in samples.items():
                    writer.add(Row(sample, {}), position=at)
                writer.close()

    def forget(self) -> None:
        if self._waiting:
            self._waiting.unlink(missing_ok=True)


def _key(sample: Sample) -> tuple[object, ...]:
    return sample.id, sample.question, sample.ground_truth
