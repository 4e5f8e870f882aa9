"""Scripts for Ragas and for LlamaIndex's evaluators run with only their imports changed."""

import asyncio
import importlib
import json
import math
import subprocess
import sys
from dataclasses import dataclass

import pytest
from llama_index.core import Settings
from openai import AsyncOpenAI

import rageval_llamaindex as drop_ins
from rageval import InputError
from rageval.compat import ragas
from rageval.compat.ragas import metrics
from rageval.metrics import Rubric
from rageval.testing import ScriptedJudge
from snippets import shapes
from support import TWO_OF_THREE
from support.endpoint import error, said

REAL = json.loads((shapes.HERE / "real.json").read_text())
"""What they show on the real libraries. `benchmarks/drop_ins.py --save` writes it."""
ON_PURPOSE = {
    "testset_from_documents": {"same.features": ["user_input", "reference_contexts", "reference"]},
    "answer_relevancy": {"same.passing": False},
    "missing_arguments": {"same.need_contexts": []},
}
SAMPLE = ragas.SingleTurnSample(
    user_input=TWO_OF_THREE["question"],
    retrieved_contexts=TWO_OF_THREE["contexts"],
    response=TWO_OF_THREE["answer"],
    reference=TWO_OF_THREE["ground_truth"],
)


@pytest.mark.models
@pytest.mark.parametrize(("library", "name"), [(lib, name) for lib in REAL for name in REAL[lib]])
def test_a_script_shows_what_it_does_on_the_real_library(endpoint, monkeypatch, library, name):
    monkeypatch.setenv("OPENAI_API_BASE", endpoint.url)
    for setting in ("_llm", "_embed_model"):
        monkeypatch.setattr(Settings, setting, None)
    endpoint.script = shapes.as_an_app
    found = shapes.described(shapes.HERE / library / f"{name}.py", swapped=True)
    assert found == REAL[library][name] | ON_PURPOSE.get(name, {})


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (metrics.FactualCorrectness(mode="precision"), 0.33),
        (metrics.FactualCorrectness(mode="recall"), 0.5),
        (metrics.FactualCorrectness(), 0.4),
        (metrics.FactualCorrectness(beta=2.0), 0.45),
        (metrics.AnswerCorrectness(weights=[1, 0]), 0.4),
    ],
)
def test_modes_and_weights_are_in_ragas_order(endpoint, metric, expected):
    llm = ragas.llms.llm_factory("m")
    (row,) = ragas.evaluate(ragas.EvaluationDataset([SAMPLE]), [metric], llm).scores
    assert list(row.values()) == [pytest.approx(expected)]


def test_passages_are_matched_by_their_characters():
    wanted = ["The ferry leaves at six!", "Lockers cost two tokens."]
    sample = ragas.SingleTurnSample(
        retrieved_contexts=["Zebras.", "The ferry leaves at six."], reference_contexts=wanted
    )
    kinds = metrics.NonLLMContextRecall, metrics.NonLLMContextPrecisionWithReference
    assert [kind().single_turn_score(sample) for kind in kinds] == [0.5, 0.5]


def test_an_empty_response_is_a_miss_and_is_not_left_out():
    rows = [{"response": each, "reference": "six"} for each in ("", "At six.")]
    result = ragas.evaluate(ragas.EvaluationDataset.from_list(rows), [metrics.StringPresence()])
    assert result["string_present"] == [0, 1]


@pytest.mark.parametrize(
    ("definition", "top"),
    [
        ("Is it 2-3 sentences? Score 0 to 10.", 10),
        ("满分10分", 10),
        ("Rate it 0.5 to 1.0", 1),
        ("Tone", 5),
    ],
)
def test_a_criterions_scale_is_read_from_its_definition(endpoint, definition, top):
    metric = metrics.SimpleCriteriaScore("it", definition, ragas.llms.llm_factory("m"))
    assert metric.single_turn_score(ragas.SingleTurnSample(response="Sit, please.")) == top


def test_a_subclass_gets_the_runs_model(endpoint):
    class Tripled(metrics.Faithfulness):
        async def _single_turn_ascore(self, sample, callbacks):
            return 3 * await super()._single_turn_ascore(sample, callbacks)

    data, llm = ragas.EvaluationDataset([SAMPLE]), ragas.llms.llm_factory("m")
    assert ragas.evaluate(data, [Tripled()], llm)["faithfulness"] == [2] and endpoint.calls


def test_a_failure_is_nan_and_is_said(endpoint, caplog):
    endpoint.script = lambda call: error(400, "no") if "cafe" in str(call.body) else None
    data = ragas.EvaluationDataset(
        [SAMPLE, SAMPLE.model_copy(update={"response": "Bicycles travel free."})]
    )
    result = ragas.evaluate(data, [metrics.faithfulness], ragas.llms.llm_factory("m"))
    assert math.isnan(result["faithfulness"][0]) and repr(result) == "{'faithfulness': 1.0000}"
    assert "faithfulness is NaN for 1 of 2" in caplog.text


def test_an_async_client_pays_once_whichever_loop_it_is_used_on(endpoint):
    metric = metrics.Faithfulness(llm=ragas.llms.llm_factory("m", client=AsyncOpenAI()))
    for number in range(3):
        metric.single_turn_score(SAMPLE.model_copy(update={"response": f"It is {number}."}))
    assert len(endpoint.calls) == 3


def test_adapted_prompts_are_sent(endpoint):
    metric = metrics.Faithfulness(llm=ragas.llms.llm_factory("m"))
    metric.set_prompts(**asyncio.run(metric.adapt_prompts(language="chinese", llm=metric.llm)))
    metric.single_turn_score(SAMPLE)
    assert "。" in endpoint.calls[0].instructions


def test_a_metric_of_the_users_own_runs_beside_ours():
    @dataclass
    class Words(metrics.SingleTurnMetric):
        name: str = "words"

        async def _single_turn_ascore(self, sample, callbacks):
            return len(sample.response.split())

    result = ragas.evaluate(ragas.EvaluationDataset([SAMPLE]), [Words(), metrics.ExactMatch()])
    assert result.scores == [{"words": 13, "exact_match": 0}]


@pytest.mark.parametrize(
    ("line", "alternative"),
    [
        ("metrics import BleuScore", "rageval.metrics.Metric"),
        ("metrics.collections import ToolCallAccuracy", "rageval.metrics.ToolCallAccuracy"),
        ("dataset_schema import MultiTurnSample", "`messages`"),
        ("testset.graph import KnowledgeGraph", "generate_with_langchain_docs"),
        ("integrations.llama_index import evaluate", "evaluate_engine"),
    ],
)
def test_what_is_lacking_names_its_alternative(line, alternative):
    with pytest.raises(ImportError, match=alternative):
        exec(f"from rageval.compat.ragas.{line}")


def test_a_deep_import_works_first_and_the_core_does_not_load_the_layer():
    code = "import sys, rageval; assert not {'rageval.compat', 'jmespath'} & set(sys.modules)\n"
    code += "from rageval.compat.ragas.testset.synthesizers.multi_hop.abstract import Testset"
    subprocess.run([sys.executable, "-c", code], check=True)
    private = importlib.import_module("rageval.compat.ragas.metrics._faithfulness")
    assert private.Faithfulness is metrics.Faithfulness


@pytest.mark.parametrize(("level", "value"), [("0", 0), (2.0, 0.2), ("10", 1), ("7", None)])
def test_a_rubrics_level_becomes_its_place_on_the_scale(endpoint, level, value):
    endpoint.script = lambda call: said(json.dumps({"reason": "so", "level": level}))
    rubric = Rubric("Tone.", levels={10: "Warm.", 0: "Rude.", 2: "Curt."}, llm="m")
    assert rubric.score(answer="Go.").value == value
    assert "0: Rude.\n2: Curt.\n10: Warm." in endpoint.calls[0].instructions


def test_a_judge_that_only_knows_criteria_grades_too():
    rubric = Rubric("Tone.", levels=["Rude.", "Warm."], llm=ScriptedJudge("away"))
    assert [rubric.score(answer=each).reason for each in ("Go away.", "Welcome.")] == [
        "level 1 of 2",
        "level 2 of 2",
    ]
    with pytest.raises(InputError, match="levels takes"):
        Rubric("Tone.", levels=["Warm."])


EVALUATORS = "Faithfulness Relevancy Correctness AnswerRelevancy ContextRelevancy Guideline".split()


@pytest.mark.parametrize("name", [*EVALUATORS, "SemanticSimilarity"])
@pytest.mark.parametrize("gap", [None, math.nan, {"a": 1, "b": 2}])
def test_a_missing_input_is_an_invalid_result(name, gap):
    evaluator = getattr(drop_ins, f"{name}Evaluator")(*[ScriptedJudge()] * (name in EVALUATORS))
    for result in (evaluator.evaluate(gap, gap), evaluator.evaluate_response(gap, None)):
        assert result.invalid_result and result.score is None and result.invalid_reason


@pytest.mark.parametrize(
    ("wrong", "relevancy", "correctness"), [("-", 1, 5), ("cafe", 0, 5), ("Dogs", 1, 3)]
)
def test_evaluators_keep_llamaindex_scales(wrong, relevancy, correctness):
    judge = ScriptedJudge(wrong)
    case = SAMPLE.user_input, SAMPLE.response, SAMPLE.retrieved_contexts
    found = drop_ins.RelevancyEvaluator(judge).evaluate(*case)
    assert (found.score, found.passing) == (relevancy, bool(relevancy))
    found = drop_ins.CorrectnessEvaluator(judge).evaluate(*case, reference=SAMPLE.reference)
    assert (found.score, found.passing) == (correctness, correctness >= 4)


def test_an_engine_that_retrieved_nothing_fails():
    found = drop_ins.FaithfulnessEvaluator(ScriptedJudge()).evaluate("When?", "Empty Response", [])
    assert (found.score, found.passing) == (0, False)


def test_raise_error_raises_for_a_response_that_fails():
    with pytest.raises(ValueError, match="cafe"):
        evaluator = drop_ins.FaithfulnessEvaluator(ScriptedJudge("cafe"), True)
        evaluator.evaluate(None, SAMPLE.response, SAMPLE.retrieved_contexts)


def test_an_eval_template_is_put_to_the_judge(endpoint):
    evaluator = drop_ins.ContextRelevancyEvaluator("m", eval_template="Rate {context_str}, 0-4.")
    assert evaluator.evaluate(SAMPLE.user_input, contexts=SAMPLE.retrieved_contexts).score == 0
    assert "Rate {context_str}, 0-4." in endpoint.calls[0].instructions
