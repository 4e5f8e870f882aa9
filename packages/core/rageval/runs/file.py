"""The run file: a header line, then one line for each sample as it finishes.

docs/run-files.md describes the format. A change that an earlier release would misread needs a new
VERSION and a fixture.
"""

import contextlib
import json
import logging
import os
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, overload

from rageval._util.jsonable import to_json
from rageval.calls.usage import Usage
from rageval.errors import InputError
from rageval.sample import Sample
from rageval.score import Row, Score

FORMAT, VERSION = "rageval-run", 1

_log = logging.getLogger("rageval")
_ABSENT = -1
_FEW_POSITIONS = 1 << 22
"""A position past both this and the file's size in bytes is damage, and would fill the memory."""


def new_header(description: Mapping[str, Any], **details: Any) -> dict[str, Any]:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {"format": FORMAT, "version": VERSION, "created": created, **description, **details}


def read_header(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            header = json.loads(file.readline(1 << 24))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path} is not a run file. `rageval score DATA --out RUN` writes one.")
    if header["version"] > VERSION:
        raise InputError(f"{path} was written by a later rageval. Upgrade to read it.")
    return header


def is_run_file(given: Any) -> bool:
    if not (isinstance(given, str | os.PathLike) and (path := Path(given).expanduser()).is_file()):
        return False
    with path.open("rb") as file:
        return FORMAT.encode() in file.read(32)


def output_path(name: str | os.PathLike[str]) -> Path:
    """A place to write to, with its folder made. A run file that is there is protected."""
    path = Path(name).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() or path.is_dir():  # not a pipe, such as /dev/stdout
            with path.open("rb") as file:
                if FORMAT.encode() in file.read(32):
                    raise InputError(f"{path} holds a run, and would be lost. Name another file.")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return path


def protect(given: Any, *outputs: str | os.PathLike[str] | None) -> None:
    """Refuse to write over an input, under whatever name. `given` is a path, several, or data."""
    listed: Iterable[Any] = given if isinstance(given, list | tuple) else [given]
    inputs = [Path(each).expanduser() for each in listed if isinstance(each, str | os.PathLike)]
    for output in (Path(each).expanduser() for each in outputs if each):
        if output.is_file() and any(os.path.isfile(p) and output.samefile(p) for p in inputs):
            raise InputError(f"{output} is also an input, and would be lost. Name another file.")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


class StoredRun(Sequence[Row]):
    """A run file's rows in input order. They stay on disk, and are read when asked for."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.header = read_header(Path(path).expanduser())
        self.usage = Usage()
        self.failed: set[int] = set()
        self.expected: int | None = self.header.get("samples")
        self._by_position = array("q")
        with self.path.open("rb") as file:
            self._highest = max(os.fstat(file.fileno()).st_size, _FEW_POSITIONS)
            offset = len(file.readline())
            for number, line in enumerate(file, 2):
                try:
                    if line.strip():
                        self._note(json.loads(line), offset)
                except (ValueError, LookupError, TypeError, AttributeError):
                    _log.warning("Line %d of %s is damaged, and was left out.", number, path)
                offset += len(line)
        self._offsets = array("q", (each for each in self._by_position if each != _ABSENT))

    def has(self, position: int) -> bool:
        return position < len(self._by_position) and self._by_position[position] != _ABSENT

    def numbered(self) -> Iterator[tuple[int, Row]]:
        """Each row after its position in the input."""
        return zip((at for at in range(len(self._by_position)) if self.has(at)), self, strict=True)

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Row]:
        return self._read(self._offsets)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        if isinstance(index, slice):
            return list(self._read(self._offsets[index]))
        return list(self._read([self._offsets[index]]))[0]  # noqa: RUF015

    def _read(self, offsets: Sequence[int]) -> Iterator[Row]:
        if read_header(self.path) != self.header:
            raise InputError(f"{self.path} now holds another run, so these rows are gone.")
        with self.path.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                yield _row(json.loads(file.readline()))

    def _note(self, record: dict[str, Any], offset: int) -> None:
        if "usage" in record or "sample" not in record:
            self.usage += Usage(**record["usage"])
        if "sample" not in record:
            self.expected = record.get("samples", self.expected)
            return
        row, position = _row(record), record.get("position", len(self._by_position))
        if not 0 <= position <= self._highest:
            raise ValueError(position)
        self._by_position.extend(array("q", [_ABSENT]) * (position + 1 - len(self._by_position)))
        self._by_position[position] = offset  # a failed row that was scored again is superseded
        (self.failed.add if row.failed else self.failed.discard)(position)


class RunWriter:
    """Appends whole lines, each with one system call, so a crash can tear only the last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b", buffering=0)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None

    @property
    def is_empty(self) -> bool:
        return not os.fstat(self._file.fileno()).st_size

    @contextlib.contextmanager
    def locked(self, *, wait: bool) -> Iterator[None]:
        """Keep other processes from writing. Windows has no such lock, and goes without."""
        if sys.platform == "win32":
            yield
            return
        import fcntl

        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(
                f"Another run is writing {self.path}. Wait, or name another."
            ) from None
        try:
            yield
        finally:
            fcntl.flock(self._file, fcntl.LOCK_UN)

    def start(self, header: Mapping[str, Any]) -> None:
        self._file.truncate(0)
        self._append(header)

    def mend_tail(self) -> None:
        """Remove a torn last line, so that the next one does not run into it."""
        end = size = self._file.seek(0, os.SEEK_END)
        tail = b""
        while end and b"\n" not in tail:
            start = self._file.seek(max(0, end - 65536))
            tail, end = self._file.read(end - start) + tail, start
        if torn := tail.rpartition(b"\n")[2]:
            try:
                json.loads(torn)
                self._file.write(b"\n")
            except ValueError:
                self._file.truncate(size - len(torn))

    def add(self, row: Row, **details: Any) -> None:
        scores = {name: score.to_dict() for name, score in row.scores.items()}
        if row.time:
            details["time"] = row.time.isoformat(timespec="milliseconds")
        self._append({**details, "sample": row.sample.to_dict(), "scores": scores})

    def add_usage(self, usage: Usage, **details: Any) -> None:
        self._append({"usage": asdict(usage), **details})

    def close(self) -> None:
        self._file.close()

    def _append(self, record: Mapping[str, Any]) -> None:
        line = (to_json(record) + "\n").encode()
        with writing(self.path):
            while line:  # only a full disk writes short, and the next call then raises
                line = line[self._file.write(line) :]


def _row(record: Mapping[str, Any]) -> Row:
    scores = {name: Score.from_dict(score) for name, score in record["scores"].items()}
    time = datetime.fromisoformat(record["time"]) if "time" in record else None
    return Row(Sample.from_dict(record["sample"]), scores, time)
