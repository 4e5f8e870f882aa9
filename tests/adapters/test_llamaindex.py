import asyncio
import gc

import pytest
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.evaluation import BaseEvaluator, BatchEvalRunner
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.dispatcher import instrument_tags
from llama_index.core.prompts import PromptTemplate
from llama_index.llms.openai_like import OpenAILike

import rageval_llamaindex
from rageval import evaluate
from rageval.metrics.registry import BY_NAME
from rageval.online import Counts
from rageval_llamaindex import (
    AnswerSimilarityEvaluator,
    ContextRecallEvaluator,
    FaithfulnessEvaluator,
    RagEvalEvaluator,
    evaluate_engine,
    instrument,
)
from support import TWO_OF_THREE
from support.corpus import DOCUMENTS, QUESTION
from support.endpoint import error, judge_text
from support.llamaindex_apps import SHAPES, Model, Shelf, ToolCaller, Words, engine, searcher

HALF_TRUE = "The Orrin tower was built in 1902. It has a lift."


def app(**options):
    return engine(Model(replies=[HALF_TRUE]), **options)


def chat():
    return ContextChatEngine.from_defaults(Shelf(), llm=Model(replies=[HALF_TRUE]))


@pytest.mark.parametrize("name", list(BY_NAME)[:8])
def test_each_metric_has_an_evaluator_that_agrees_with_evaluate(endpoint, name):
    kind = getattr(rageval_llamaindex, name.title().replace("_", "") + "Evaluator")
    evaluator, row = kind(llm="judge", embeddings="embedder"), TWO_OF_THREE
    found = evaluator.evaluate(
        row["question"], row["answer"], row["contexts"], reference=row["ground_truth"]
    )
    assert isinstance(evaluator, BaseEvaluator)
    assert found.score == evaluate([row], [name], "judge", "embedder")[name]
    assert found.passing == (found.score >= 0.8)


@pytest.mark.parametrize(
    "respond",
    [
        lambda: app().query(QUESTION),
        lambda: app(streaming=True).query(QUESTION),
        lambda: chat().chat(QUESTION),
        lambda: chat().stream_chat(QUESTION),
    ],
)
def test_any_response_is_evaluated_and_keeps_its_text(endpoint, respond):
    response = respond()
    found = FaithfulnessEvaluator("judge", threshold=0.5).evaluate_response(QUESTION, response)
    assert (found.score, found.passing, found.contexts) == (0.5, True, DOCUMENTS[:2])
    assert "Not supported: It has a lift" in found.feedback
    assert str(response) == found.response == HALF_TRUE


@pytest.mark.parametrize(
    "respond", [lambda: app(streaming=True).aquery(QUESTION), lambda: chat().astream_chat(QUESTION)]
)
def test_an_async_stream_is_evaluated(endpoint, respond):
    async def main():
        return await FaithfulnessEvaluator("judge").aevaluate_response(QUESTION, await respond())

    assert asyncio.run(main()).score == 0.5


def test_a_stream_that_was_read_away_is_invalid_and_not_zero(endpoint):
    response = app(streaming=True).query(QUESTION)
    list(response.response_gen)
    found = FaithfulnessEvaluator("judge").evaluate_response(QUESTION, response)
    assert found.invalid_result and "already read" in found.invalid_reason


def test_the_batch_runner_passes_references_and_survives_a_broken_judge(endpoint):
    endpoint.script = lambda call: "Boom" in str(call.body) and error(400, "No.")
    evaluators = {
        "recall": ContextRecallEvaluator("judge"),
        "any": RagEvalEvaluator("faithfulness", llm="judge"),
    }
    found = BatchEvalRunner(evaluators).evaluate_queries(
        app(), [QUESTION] * 3, reference=["In 1902.", "Boom.", None]
    )
    assert [each.score for each in found["recall"]] == [1, None, None]
    assert [(each.invalid_reason or "")[:6] for each in found["recall"]] == ["", "failed", "unscor"]
    assert [each.score for each in found["any"]] == [0.5] * 3


def test_a_wrong_key_is_an_invalid_result(endpoint):
    endpoint.script = lambda call: error(401, "No.")
    found = FaithfulnessEvaluator("judge").evaluate("When?", "At six.", ["At six."])
    assert (found.invalid_result, found.score, found.passing) == (True, None, None)


def test_prompts_can_be_read_and_replaced_for_one_evaluator(endpoint):
    evaluator = FaithfulnessEvaluator("judge")
    evaluator.update_prompts({**evaluator.get_prompts(), "verify": PromptTemplate("Be strict.")})
    evaluator.evaluate("When?", "At six.", ["At six."])
    assert "\nBe strict.\n" in endpoint.calls[0].instructions
    assert FaithfulnessEvaluator("judge").get_prompts()["verify"].get_template() != "Be strict."


def test_its_llms_and_embeddings_are_judges(endpoint):
    def own(prompt):
        return judge_text("", prompt.rpartition("user: ")[2].removesuffix("\nassistant: "))

    served = OpenAILike(model="judge", api_base=endpoint.url, api_key="k", is_chat_model=True)
    for model in (served, Model(replies=[own])):
        assert evaluate([TWO_OF_THREE], ["faithfulness"], model)["faithfulness"] == pytest.approx(
            2 / 3
        )
    found = AnswerSimilarityEvaluator(embeddings=Words()).evaluate(
        response="red ship", reference="red boat"
    )
    assert found.score == pytest.approx(0.5)


def test_instrument_scores_until_it_is_closed_and_takes_the_ground_truth_from_tags(endpoint):
    before = list(get_dispatcher().span_handlers), list(get_dispatcher().event_handlers)
    with (
        instrument(["faithfulness", "context_recall"], "judge") as scorer,
        instrument_tags({"ground_truth": "In 1902."}),
    ):
        app().query(QUESTION)
    app().query(QUESTION)
    assert [row.scores for row in scorer.results] == [{"faithfulness": 0.5, "context_recall": 1}]
    assert (get_dispatcher().span_handlers, get_dispatcher().event_handlers) == before


def test_failed_and_abandoned_requests_and_bare_retrievals_are_not_scored():
    with instrument(metrics=[]) as scorer:
        with pytest.raises(RuntimeError, match="down"):
            engine(Model(replies=[RuntimeError("down")])).query(QUESTION)
        next(app(streaming=True).query(QUESTION).response_gen)
        gc.collect()
        Shelf().retrieve(QUESTION)
        scorer.flush()
        assert scorer.counts == Counts(seen=3, skipped=3)
        assert not scorer._pipeline.recorder.runs


@pytest.mark.parametrize("name", SHAPES)
def test_an_unsampled_request_is_counted_once_and_leaves_nothing(name):
    with instrument(metrics=[], sample_rate=0) as scorer:
        count = len(SHAPES[name]())
        assert scorer.counts == Counts(seen=count, not_sampled=count)
        assert not scorer._pipeline.recorder.runs


@pytest.mark.parametrize(
    "make",
    [
        app,
        chat,
        lambda: app(streaming=True),
        lambda: FunctionAgent(
            llm=ToolCaller(replies=[{"input": "x"}, HALF_TRUE] * 2), tools=[searcher()]
        ),
    ],
)
def test_one_call_runs_an_engine_over_questions(endpoint, make):
    result = evaluate_engine(make(), [QUESTION, "And then?"], ["faithfulness"], llm="judge")
    assert [(row.sample.question, row.sample.history) for row in result.rows] == [
        (QUESTION, ()),
        ("And then?", ()),
    ]
    assert (result["faithfulness"], result.summary["faithfulness"].scored) == (0.5, 2)


def test_instrument_twice_scores_each_request_once(endpoint, caplog):
    first, second = (instrument(["faithfulness"], "judge") for _ in range(2))
    with second:
        app().query(QUESTION)
    assert first is second and first.counts == Counts(seen=1, scored=1)
    rows = []
    old, new = (instrument([], on_result=lambda row: rows.append(row.time)) for _ in range(2))
    with old, new:
        app().query(QUESTION)
    assert len(rows) == new.counts.scored == 1 and "takes over" in caplog.text
    with instrument(["faithfulness"], "judge"), instrument(["faithfulness"], "other"):
        assert "judged twice" in caplog.text
