"""Records a request of an app on no framework."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from rageval.datasets.cells import plain, read_contexts, read_history, read_text
from rageval.online.recording.guard import never_raises
from rageval.online.recording.recorder import Recorder
from rageval.traces.conventions import conversation_named
from rageval.traces.conventions.openinference import DECLARED


class Capture:
    """Inside the block, set `contexts` to what the model was shown, and `answer` to its reply.

    A block that raises is not scored.
    """

    __slots__ = ("_history", "_recorder", "answer", "contexts", "metadata", "question")

    def __init__(
        self, recorder: Recorder, question: str, history: Any, metadata: Mapping[str, Any]
    ) -> None:
        self.question = question
        self.contexts: Iterable[Any] | None = None
        self.answer: Any = None
        self.metadata = dict(metadata)
        self._recorder, self._history = recorder, history

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        self._record()
        self._end(failed=kind is not None)

    @never_raises
    def _start(self) -> None:
        self._recorder.start(
            self, None, "rag", "CHAIN", _as_it_is, conversation_named(self.metadata)
        )

    @never_raises
    def _record(self) -> None:
        recorder, key = self._recorder, (self, "contexts")
        if not (root := recorder.runs.get(self)):
            return
        if retrieval := recorder.start(key, self, "contexts", "RETRIEVER", _as_it_is):
            recorder.note(retrieval, DECLARED, "true")
        try:
            turns = [turn._asdict() for turn in read_history(self._history) or ()]
            recorder.note(root, "input.value", {"question": self.question, "history": turns})
            recorder.note(root, "metadata", self.metadata)
            if self.answer is not None:
                recorder.note(root, "output.value", {"answer": read_text(self.answer)})
            if retrieval and self.contexts is not None:
                contexts = read_contexts(plain(self.contexts))
                listed = [{"page_content": each.text, "id": each.id} for each in contexts]
                recorder.note(retrieval, "output.value", listed)
        finally:
            recorder.end(key)

    @never_raises
    def _end(self, *, failed: bool) -> None:
        self._recorder.end(self, failed=failed)


def _as_it_is(value: Any) -> Any:
    return value
