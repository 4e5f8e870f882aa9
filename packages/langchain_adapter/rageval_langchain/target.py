"""Scores a chain on a list of questions."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs

from rageval._util.docs import passes_on_to
from rageval._util.threads import run_sync
from rageval.apps.runner import Talk, evaluate_target
from rageval.apps.traced import TracedTarget
from rageval.batch.evaluate import evaluate
from rageval.metrics.registry import MetricLike
from rageval.runs.result import Result
from rageval.sample import Sample
from rageval.traces.assembler import Extract
from rageval_langchain.handler import RagEvalCallbackHandler

_NO_SYNC = re.compile("sync invocation|[Ss]ynchronous (function|implementation)")


@passes_on_to(evaluate)
def evaluate_chain(
    chain: Runnable[Any, Any],
    questions: Any,
    metrics: Iterable[MetricLike] | None = None,
    *,
    to_input: Callable[[Sample], Any] | None = None,
    config: RunnableConfig | None = None,
    extract: Extract | None = None,
    concurrency: int = 1,
    **options: Any,
) -> Result:
    """Run the `chain` on each question, `concurrency` at a time, and score what it did.

    `questions` are texts, or any data set with a question and perhaps a ground truth. A list
    among them, or rows that share a `conversation_id`, are the turns of one conversation, and each
    conversation has a new `thread_id` and `session_id`. The chain gets what `to_input` makes of the
    sample; by default the question's text, or if it is a graph, `question` or `messages`. `config`
    is added to each call's. `extract` is as in `Scorer`.
    """
    only_async = False

    def ask(
        handler: RagEvalCallbackHandler, asked: Sample, talk: Talk, tags: Mapping[str, Any]
    ) -> None:
        nonlocal only_async
        given = to_input(asked) if to_input else _input(chain, asked, talk)
        thread = dict.fromkeys(("thread_id", "session_id"), talk.id)
        own = merge_configs(
            config, {"callbacks": [handler], "metadata": dict(tags), "configurable": thread}
        )
        try:
            output = run_sync(chain.ainvoke(given, own)) if only_async else chain.invoke(given, own)
        except (NotImplementedError, TypeError) as error:
            if only_async or not _NO_SYNC.search(str(error)):
                raise
            only_async = True
            talk.id, talk.state = f"{talk.id}-async", None  # its thread holds half a turn now
            ask(handler, asked, talk, {**tags, "conversation_id": talk.id})
        else:
            talk.state = output.get("messages", []) if isinstance(output, Mapping) else []

    target = TracedTarget(RagEvalCallbackHandler, ask, extract)
    return evaluate_target(target, questions, metrics, concurrency, options)


def _input(chain: Runnable[Any, Any], asked: Sample, talk: Talk) -> Any:
    state = getattr(chain, "channels", ())
    if "question" in state:
        return {"question": asked.question}
    if "messages" not in state:
        return asked.question
    earlier = [tuple(turn) for turn in asked.history] if talk.state is None else talk.state
    remembers = talk.state is not None and getattr(chain, "checkpointer", None)
    return {"messages": [*([] if remembers else earlier), ("user", asked.question)]}
