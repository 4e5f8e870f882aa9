"""Runs an app over a list of questions, and scores what it did."""

import inspect
import logging
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import median
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

from rageval._util.progress import progress_bar
from rageval._util.secrets import without_keys
from rageval._util.threads import run_sync
from rageval.apps.answers import Answers
from rageval.apps.questions import conversations, read_questions
from rageval.batch.evaluate import evaluate, planned
from rageval.errors import InputError, RunStoppedError
from rageval.metrics.registry import MetricLike, choose_metrics
from rageval.runs.file import protect
from rageval.runs.result import Result
from rageval.runs.sink import checked_sinks
from rageval.sample import Sample, Turn
from rageval.traces.conventions import CONVERSATION_KEYS

T = TypeVar("T")
U = TypeVar("U")

LATENCY = "latency"
_log = logging.getLogger("rageval")


class BadAppError(InputError):
    """It would be the same for every question."""


@dataclass
class Talk:
    """One conversation with an app. `state` is for the target, and is None at the first turn."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    state: Any = None


class Target(Protocol):
    """An app under test. It is entered before the first question, and left after the last."""

    def __enter__(self) -> object: ...
    def __exit__(self, *error: object) -> None: ...
    def ask(self, asked: Sample, talk: Talk) -> Sample | str:
        """What the app retrieved and answered, or why that is not known. Threads may share it."""


def evaluate_target(
    target: Target,
    questions: Any,
    metrics: Iterable[MetricLike] | None,
    concurrency: int,
    options: Mapping[str, Any],
) -> Result:
    check_concurrency(concurrency)
    options = dict(options)
    protect(questions, options.get("out"))
    asked = read_questions(
        questions, options.pop("column_map", None), options.pop("encoding", None)
    )
    metrics = None if metrics is None else choose_metrics(metrics)
    options["sinks"] = checked_sinks(options.get("sinks"))
    run_sync(_refuse_bad_settings(asked, metrics, options))

    answers = Answers(asked, options.get("out"), bool(options.get("overwrite")))
    samples = answered(target, asked, answers, concurrency, options.get("show_progress"))
    result = evaluate(samples, metrics, **options)
    answers.forget()
    return result


def check_concurrency(concurrency: int) -> None:
    if not (isinstance(concurrency, int) and concurrency >= 1):
        raise InputError(f"concurrency must be a whole number from 1 up, not {concurrency!r}.")


def answered(
    target: Target,
    asked: list[Sample],
    answers: Answers,
    concurrency: int,
    show_progress: bool | None,
) -> list[Sample]:
    """Each question with what the app did. Those among `answers` are not asked again."""
    check_concurrency(concurrency)
    answers.check(getattr(target, "identity", None))

    def hold(places: list[int]) -> None:
        found = zip(places, _conversation(target, [asked[at] for at in places]), strict=True)
        answers.add({at: sample for at, sample in found if at not in answers.found})

    left = [some for some in conversations(asked) if not answers.found.keys() >= set(some)]
    with target:
        list(each_of(hold, left, concurrency, show_progress))
    samples = [answers.found[at] for at in range(len(asked))]
    if any(each.contexts for each in samples):  # so its searches are seen, and these made none
        samples = [_unlooked(each) for each in samples]
    elif unseen := next(
        (each for each in samples if each.answer and "problem" in each.metadata), None
    ):
        answers.forget()
        raise InputError(f"No question gave a sample. For the first, {unseen.metadata['problem']}.")
    if missing := [each for each in samples if each.answer is None]:
        first = missing[0].metadata["problem"]
        if len(missing) == len(samples):
            raise InputError(f"No question gave a sample. For the first, {first}.")
        _log.warning(
            "%d of %d questions gave no sample; first, %s.", len(missing), len(asked), first
        )
    return samples


def each_of(
    ask: Callable[[T], U], questions: Sequence[T], concurrency: int, shown: bool | None
) -> Iterator[U]:
    pool = ThreadPoolExecutor(concurrency)
    try:
        done = pool.map(ask, questions) if concurrency > 1 else map(ask, questions)
        with progress_bar("Asking", "question", len(questions), shown) as bar:
            for each in done:
                bar.update()
                yield each
    finally:
        pool.shutdown(cancel_futures=True)  # after Ctrl-C or a refused key, no more are asked


def latency_of(samples: Iterable[Sample]) -> str:
    times = sorted(each.metadata[LATENCY] for each in samples if LATENCY in each.metadata) or [0]
    return f"The app took {median(times):.2f} s at the median, and {times[-1]:.2f} s at most."


def as_if_answered(asked: list[Sample]) -> list[Sample]:
    return [
        replace(each, contexts=[], answer="-", metadata={"tool_calls": [], **each.metadata})
        for each in asked
    ]


def _conversation(target: Target, turns: list[Sample]) -> Iterator[Sample]:
    talk, history, is_broken = Talk(), turns[0].history, False
    for turn in turns:
        asked = replace(turn, history=history)
        try:
            found = "an earlier turn gave no answer" if is_broken else target.ask(asked, talk)
        except (RunStoppedError, BadAppError):
            raise
        except Exception as error:
            found = without_keys(f"the app raised {type(error).__name__}: {error}")
        yield (sample := _merged(asked, found))
        is_broken = sample.answer is None
        history = (
            *history,
            Turn("user", asked.question or ""),
            Turn("assistant", sample.answer or ""),
        )


def _unlooked(sample: Sample) -> Sample:
    if sample.answer is None or sample.contexts is not None:
        return sample
    metadata = {key: value for key, value in sample.metadata.items() if key != "problem"}
    return replace(sample, contexts=[], metadata=metadata)


async def _refuse_bad_settings(
    asked: list[Sample], metrics: Any, options: Mapping[str, Any]
) -> None:
    """Before the app is run, which may cost money."""
    given = inspect.signature(evaluate).bind(as_if_answered(asked), metrics, **options)
    given.apply_defaults()
    await (await planned(SimpleNamespace(**given.arguments))).check()


def _merged(asked: Sample, found: Sample | str) -> Sample:
    if isinstance(found, str):
        return replace(
            asked, contexts=None, answer=None, metadata={**asked.metadata, "problem": found}
        )
    own: dict[str, Any] = {
        "id": asked.id,
        "question": asked.question,
        "ground_truth": asked.ground_truth,
    }
    # The thread was made up for this run, and means nothing outside it.
    noted = {k: v for k, v in found.metadata.items() if k not in (*CONVERSATION_KEYS, "turn")}
    if asked._conversation:
        noted["turn"] = 1 + sum(each.role == "user" for each in asked.history)
    history = asked.history or found.history
    return replace(found, **own, history=history, metadata={**asked.metadata, **noted})
