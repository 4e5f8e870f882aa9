"""A score as a platform is told of it."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rageval.score import Row

SOURCE = "rageval"
_LONGEST = 4000


class Note(NamedTuple):
    trace_id: str
    span_id: str
    name: str
    value: float
    explanation: str
    metadata: dict[str, str]
    run_id: str | None

    @property
    def id(self) -> uuid.UUID:
        """The same whenever it is sent, so that a platform keeps it once."""
        return uuid.uuid5(
            uuid.NAMESPACE_OID, f"{SOURCE}/{self.trace_id}/{self.span_id}/{self.name}"
        )


def notes_of(row: Row) -> list[Note]:
    """One for each score that has a value. They name the metrics that had nothing to measure, so
    that no later run pays to find that out again."""
    sample = row.sample
    shared = {
        "source": SOURCE,
        "span_id": sample.span_id or "",
        "unscored": ",".join(n for n, s in row.scores.items() if s.status == "unscored"),
    }
    return [
        Note(
            sample.trace_id or "",
            sample.span_id or "",
            name,
            score.value,
            score.explanation[:_LONGEST],
            {**shared, "method": score.method or ""},
            sample.metadata.get("run_id"),
        )
        for name, score in row.scores.items()
        if score.value is not None
    ]


def settled_by(found: Iterable[tuple[str, Mapping[str, Any] | None]]) -> set[tuple[str, str]]:
    """The spans and metrics that need no scoring, from a platform's names and metadata."""
    return {
        (str(noted.get("span_id")), metric)
        for name, noted in found
        if noted and noted.get("source") == SOURCE
        for metric in (name, *str(noted.get("unscored") or "").split(","))
    }
