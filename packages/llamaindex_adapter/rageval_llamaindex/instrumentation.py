"""Attaches a scorer to LlamaIndex's dispatcher."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.span import active_span_id
from llama_index.core.instrumentation.span_handlers import NullSpanHandler
from pydantic import Field

from rageval._util.docs import passes_on_to
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.metrics.registry import MetricLike
from rageval.online.recording import added
from rageval.online.recording.guard import never_raises
from rageval.online.recording.recorder import Recorder
from rageval.online.scorer import Scorer
from rageval_llamaindex.translator import Translator

_log = logging.getLogger("rageval")
_STARTS = ("LLMChatStartEvent", "LLMCompletionStartEvent")
_ENDS = ("LLMChatEndEvent", "LLMCompletionEndEvent", "ExceptionEvent")


@passes_on_to(Scorer)
def instrument(
    metrics: Iterable[MetricLike] | None = None,
    llm: JudgeLike = None,
    embeddings: EmbedderLike = None,
    **options: Any,
) -> Scorer:
    """Score every query engine, chat engine and agent in the process, until `close()`.

    A second call with the same settings returns the first one's scorer.
    """
    scorer = Instrumented(metrics, llm, embeddings, **options)
    for other in _attached():
        if other is scorer:
            continue
        if _described(other, lambda each: each) == _described(scorer, lambda each: each):
            scorer.detach()
            return other
        if _described(other, _by_name) == _described(scorer, _by_name):
            other.detach()  # as when a notebook's cell is run again
            _log.warning("instrument() was called again, and takes over from the earlier call.")
        elif twice := other._settings.header["metrics"].keys() & scorer._settings.header["metrics"]:
            _log.warning(
                "instrument() was called before with other settings, so %s is judged twice. "
                "Close the earlier scorer, unless that is meant.",
                ", ".join(sorted(twice)),
            )
    return scorer


def _attached() -> list["Instrumented"]:
    return [each.scorer for each in get_dispatcher().span_handlers if isinstance(each, _Spans)]


def _described(scorer: Scorer, form: Callable[[Any], object]) -> list[object]:
    given = scorer._given
    own = [given[name] for name in ("on_result", "on_alert", "rule", "extract", "redact")]
    plain = scorer._settings, scorer._tracer_provider, given["sample_rate"], given["salt"]
    return [*plain, *map(form, [*own, *given["sinks"]])]


def _by_name(value: object) -> object:
    return getattr(value, "__qualname__", type(value).__qualname__)


class Instrumented(Scorer):
    _translator: Translator | None = None

    @property
    def translator(self) -> Translator:
        recorder = self._pipeline.recorder  # after a fork, it is another
        if self._translator is None or self._translator.recorder is not recorder:
            self._translator = Translator(recorder, self._pipeline.intake)
        return self._translator

    def _go_live(self) -> None:
        super()._go_live()
        if self not in _attached():
            root = get_dispatcher()
            root.span_handlers = [*root.span_handlers, _Spans(self)]
            root.event_handlers = [*root.event_handlers, _Events(scorer=self)]

    def detach(self) -> None:
        root = get_dispatcher()
        root.span_handlers = [h for h in root.span_handlers if _scorer_of(h) is not self]
        root.event_handlers = [h for h in root.event_handlers if _scorer_of(h) is not self]

    def close(self, timeout: float | None = None) -> None:
        self.detach()
        super().close(timeout)


def _under_way() -> Iterator[tuple[Recorder, str]]:
    if span_id := active_span_id.get():
        for scorer in _attached():
            yield scorer.translator.recorder, span_id


added.places.append(_under_way)


def _scorer_of(handler: object) -> object:
    return handler.scorer if isinstance(handler, _Spans | _Events) else None


class _Spans(NullSpanHandler):
    scorer: Any = Field(default=None, exclude=True)

    def __init__(self, scorer: Instrumented) -> None:
        super().__init__()
        self.scorer = scorer

    @never_raises
    def span_enter(
        self,
        id_: str,
        bound_args: Any,
        instance: Any = None,
        parent_id: str | None = None,
        tags: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.scorer.translator.enter(id_, parent_id, instance, bound_args)

    @never_raises
    def span_exit(self, id_: str, *args: Any, result: Any = None, **kwargs: Any) -> None:
        self.scorer.translator.exit(id_, result)

    @never_raises
    def span_drop(self, id_: str, *args: Any, **kwargs: Any) -> None:
        self.scorer.translator.drop(id_)


class _Events(BaseEventHandler):
    scorer: Any = Field(exclude=True)

    @never_raises
    def handle(self, event: Any, **kwargs: Any) -> None:
        if (name := type(event).__name__) in _STARTS:
            self.scorer.translator.model_started(event.span_id, vars(event))
        elif name in _ENDS:
            self.scorer.translator.model_ended(event.span_id, getattr(event, "response", None))
