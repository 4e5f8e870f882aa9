"""Scores a query engine, chat engine or agent on a list of questions."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent
from llama_index.core.chat_engine.types import BaseChatEngine
from llama_index.core.instrumentation.dispatcher import instrument_tags
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory
from llama_index.core.workflow import Workflow

from rageval._util.docs import passes_on_to
from rageval._util.threads import run_sync
from rageval.apps.runner import Talk, evaluate_target
from rageval.apps.traced import TracedTarget
from rageval.batch.evaluate import evaluate
from rageval.errors import InputError
from rageval.metrics.registry import MetricLike
from rageval.online.scorer import Scorer
from rageval.runs.result import Result
from rageval.sample import Sample
from rageval.traces.assembler import Extract
from rageval_llamaindex.instrumentation import Instrumented
from rageval_llamaindex.responses import text_of


@passes_on_to(evaluate)
def evaluate_engine(
    engine: Any,
    questions: Any,
    metrics: Iterable[MetricLike] | None = None,
    *,
    to_input: Callable[[Sample], Mapping[str, Any]] | None = None,
    config: Mapping[str, Any] | None = None,
    extract: Extract | None = None,
    concurrency: int = 1,
    **options: Any,
) -> Result:
    """Put each question to the `engine`, `concurrency` at a time, and score what it did.

    `questions` are texts, or any data set with a question and perhaps a ground truth. A list
    among them, or rows that share a `conversation_id`, are the turns of one conversation. For each
    conversation a chat engine is reset, and an agent gets a new memory. `to_input` makes the
    keywords of a workflow's `run` from the sample, and `config` has more for each `run` or `chat`.
    `extract` is as in `Scorer`.
    """
    if isinstance(engine, BaseChatEngine) and concurrency > 1:
        raise InputError("A chat engine has one memory, so it takes one question at a time.")

    def ask(scorer: Scorer, asked: Sample, talk: Talk, tags: Mapping[str, Any]) -> None:
        is_first, more = talk.state is None, dict(config or {})
        said = [ChatMessage(turn.content, role=turn.role) for turn in asked.history]
        with instrument_tags(dict(tags)):
            if isinstance(engine, Workflow):
                if isinstance(engine, AgentWorkflow | BaseWorkflowAgent):
                    talk.state = Memory.from_defaults(talk.id, said) if is_first else talk.state
                    more["memory"] = talk.state
                given = to_input(asked) if to_input else _input(engine, asked.question)
                run_sync(_run(engine, {**more, **given}))
            elif isinstance(engine, BaseChatEngine):
                if is_first:
                    engine.reset()
                talk.state = engine
                engine.chat(asked.question or "", said if is_first and said else None, **more)
            else:
                text_of(engine.query(asked.question))

    return evaluate_target(
        TracedTarget(Instrumented, ask, extract), questions, metrics, concurrency, options
    )


def _input(workflow: Workflow, question: str | None) -> dict[str, Any]:
    """The question, under the name that the workflow's first event wants, or all the usual ones."""
    if isinstance(workflow, AgentWorkflow | BaseWorkflowAgent):
        return {"user_msg": question}
    fields = workflow.start_event_class.model_fields
    own = [name for name, each in fields.items() if each.is_required() and each.annotation is str]
    return dict.fromkeys(own[:1] or ("query", "question", "user_msg", "input"), question)


async def _run(workflow: Workflow, given: Mapping[str, Any]) -> None:
    await workflow.run(**given)
