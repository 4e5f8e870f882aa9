"""Scores a chain on a list of questions."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langchain_core.runnables import Runnable

from rageval._util.docs import passes_on_to
from rageval.apps.runner import evaluate_app
from rageval.apps.traced import TracedTarget
from rageval.batch.evaluate import evaluate
from rageval.metrics.registry import MetricLike
from rageval.runs.result import Result
from rageval.sample import Sample
from rageval.traces.assembler import Extract
from rageval_langchain.handler import RagEvalCallbackHandler


@passes_on_to(evaluate)
def evaluate_chain(
    chain: Runnable[Any, Any],
    questions: Any,
    metrics: Iterable[MetricLike] | None = None,
    *,
    to_input: Callable[[Sample], Any] | None = None,
    extract: Extract | None = None,
    concurrency: int = 1,
    **options: Any,
) -> Result:
    """Run the `chain` on each question, `concurrency` at a time, and score what it did.

    `questions` are texts, or any data set with a question and perhaps a ground truth. The chain
    gets the question's text, or what `to_input` makes of the sample. `extract` is as in `Scorer`.
    """

    def ask(handler: RagEvalCallbackHandler, asked: Sample, tag: Mapping[str, int]) -> None:
        given = to_input(asked) if to_input else asked.question
        chain.invoke(given, {"callbacks": [handler], "metadata": dict(tag)})

    target = TracedTarget(RagEvalCallbackHandler, ask, extract)
    return evaluate_app(target, questions, metrics, concurrency, options)
