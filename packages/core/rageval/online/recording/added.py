"""Documents from a search that no callback or span tells of."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from opentelemetry import trace

from rageval._util.jsonable import to_json
from rageval.online.recording.guard import never_raises
from rageval.online.recording.recorder import Recorder
from rageval.online.recording.snapshot import Snapshots
from rageval.traces.span import ADDED

places: list[Callable[[], Iterable[tuple[Recorder, Hashable]]]] = []
"""Each adapter's way to find the step that is under way, in each of its scorers."""


@never_raises
def add_contexts(documents: Iterable[Any]) -> None:
    """Tell the request under way of `documents` from a search that fires no callback.

    They are texts, or LangChain documents or LlamaIndex nodes, with or without scores. Those that
    reach the prompt become its contexts.
    """
    listed = [documents] if isinstance(documents, str) else documents
    found = Snapshots(lambda value: value).of([_plain(each) for each in listed])
    steps = [each for find in places for each in find()]
    for recorder, parent in steps:
        if recorder.runs.get(parent):
            recorder.start(key := object(), parent, "add_contexts", "RETRIEVER", _plain)
            recorder.end(key, found)
    if not steps and (span := trace.get_current_span()).is_recording():
        span.add_event(ADDED, {"documents": to_json(found)})


def _plain(item: Any) -> Any:
    item = item[0] if isinstance(item, tuple) else getattr(item, "node", item)
    for name in ("page_content", "text", "content"):
        if isinstance(text := getattr(item, name, None), str):
            identifier = getattr(item, "id", None) or getattr(item, "id_", None)
            return {
                "page_content": text,
                "id": identifier,
                "metadata": getattr(item, "metadata", None),
            }
    return item
