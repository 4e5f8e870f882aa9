"""Scores a query engine, chat engine or agent on a list of questions."""

from collections.abc import Iterable, Mapping
from typing import Any

from llama_index.core.chat_engine.types import BaseChatEngine
from llama_index.core.instrumentation.dispatcher import instrument_tags
from llama_index.core.llms import ChatMessage
from llama_index.core.workflow import Workflow

from rageval._util.docs import passes_on_to
from rageval._util.threads import run_sync
from rageval.apps.runner import evaluate_app
from rageval.apps.traced import TracedTarget
from rageval.batch.evaluate import evaluate
from rageval.errors import InputError
from rageval.metrics.registry import MetricLike
from rageval.online.scorer import Scorer
from rageval.runs.result import Result
from rageval.sample import Sample
from rageval.traces.assembler import Extract
from rageval_llamaindex.instrumentation import instrument
from rageval_llamaindex.responses import text_of


@passes_on_to(evaluate)
def evaluate_engine(
    engine: Any,
    questions: Any,
    metrics: Iterable[MetricLike] | None = None,
    *,
    extract: Extract | None = None,
    concurrency: int = 1,
    **options: Any,
) -> Result:
    """Put each question to the `engine`, `concurrency` at a time, and score what it did.

    `questions` are texts, or any data set with a question and perhaps a ground truth. A chat
    engine is reset before each, and given the row's history if it has one. `extract` is as in
    `Scorer`.
    """
    if isinstance(engine, BaseChatEngine) and concurrency > 1:
        raise InputError("A chat engine has one memory, so it takes one question at a time.")

    def ask(scorer: Scorer, asked: Sample, tag: Mapping[str, int]) -> None:
        history = [ChatMessage(turn.content, role=turn.role) for turn in asked.history] or None
        with instrument_tags(dict(tag)):
            if isinstance(engine, Workflow):
                run_sync(_run(engine, asked.question, history))
            elif isinstance(engine, BaseChatEngine):
                engine.reset()
                engine.chat(asked.question or "", history)
            else:
                text_of(engine.query(asked.question))

    return evaluate_app(
        TracedTarget(instrument, ask, extract), questions, metrics, concurrency, options
    )


async def _run(agent: Workflow, question: str | None, history: list[ChatMessage] | None) -> None:
    await agent.run(user_msg=question, chat_history=history)
