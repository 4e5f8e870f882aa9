"""`evaluate_app`."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from rageval._util.docs import passes_on_to
from rageval.apps.function import FunctionTarget
from rageval.apps.runner import Target, evaluate_target
from rageval.batch.evaluate import evaluate
from rageval.metrics.registry import MetricLike
from rageval.runs.result import Result

App = str | os.PathLike[str] | Callable[..., Any]


@passes_on_to(evaluate)
def evaluate_app(
    app: App,
    questions: Any,
    metrics: Iterable[MetricLike] | None = None,
    *,
    concurrency: int = 1,
    **options: Any,
) -> Result:
    """Put each of the `questions` to an `app`, `concurrency` at a time, and score what it did.

    The app is the path of a TOML file that describes an HTTP app, or a function. That gets the
    question, and `history` or `conversation_id` if it has such parameters. It returns the answer,
    the answer and the contexts, or a dict of them.
    """
    return evaluate_target(target_of(app), questions, metrics, concurrency, options)


def target_of(app: App) -> Target:
    if callable(app):
        return FunctionTarget(app)
    from rageval.apps.http.description import read_description
    from rageval.apps.http.target import HttpTarget

    return HttpTarget(read_description(app))
