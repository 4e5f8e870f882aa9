"""A metric is read by what it declares, whatever its name or class."""

import pytest

from rageval import calibrate, evaluate, gate, load_run
from rageval.judges import Cascade, LLMJudge, LocalJudge
from rageval.metrics import Faithfulness, Metric, Traits
from rageval.online import Scorer
from rageval.testing import ScriptedJudge
from rageval_llamaindex import RagEvalEvaluator
from support import FIXTURES, TWO_OF_THREE, numbered_rows
from support.live import Given, ask


class Toxicity(Given):
    higher_is_better = False

    def settings(self):
        return {"own": 1}


class Ours(Faithfulness):
    pass


class FromScratch(Metric):
    asks = ("support",)
    traits = Traits("grounding", pass_mark=1)
    _ascore = Faithfulness._ascore


def run(value):
    return evaluate([row | {"answer": value} for row in numbered_rows(40)], [Toxicity()])


def alerts(value, **options):
    raised = []
    with Scorer([Toxicity()], on_alert=raised.append, **options) as scorer:
        for _ in range(40):
            ask(scorer, value)
    return [str(each) for each in raised]


def test_where_lower_is_better_a_rise_alerts_and_fails_a_gate():
    assert "above the baseline's" in alerts("1", baseline=run("0"))[0]
    assert "above the threshold" in alerts("1", alert_above={"toxicity": 0.2})[0]
    assert not alerts("0", baseline=run("1"), alert_above={"toxicity": 0.2})
    assert gate(run("0"), baseline=run("1")) and not gate(run("1"), baseline=run("0"))


def test_and_a_threshold_is_a_ceiling():
    for threshold, passing in ((None, [True, True, False]), (0.1, [True, False, False])):
        evaluator = RagEvalEvaluator(Toxicity(), threshold=threshold)
        assert [evaluator.evaluate("Q?", v).passing for v in ("0", "0.2", "0.9")] == passing


@pytest.mark.parametrize("metric", [Ours(), Faithfulness(name="grounded"), FromScratch()])
def test_diagnosis_worst_answers_and_calibration_follow_the_traits(cli, tmp_path, metric):
    result = evaluate(numbered_rows(6), [metric], ScriptedJudge(["red"]), out=tmp_path / "run")
    assert result.causes() == {"made_up": 2}
    assert "[[Crate 0 is red" in cli("show", tmp_path / "run").out
    assert calibrate(result, {f"row-{n}": n % 3 > 0 for n in range(6)}).threshold == 1


def test_a_run_from_before_traits_gets_them_by_class():
    summary = load_run(FIXTURES / "formats" / "run-v1.jsonl").summary
    assert summary["local_faithfulness"].traits == Faithfulness.traits


@pytest.mark.parametrize(
    ("kind", "arguments"), [(LocalJudge, []), (LLMJudge, ["a"]), (Cascade, ["a", "b"])]
)
def test_a_subclasss_verify_decides_every_question_of_support(endpoint, kind, arguments):
    class Strict(kind):
        async def verify(self, inquiry, claims, passages):
            return await ScriptedJudge([""]).verify(inquiry, claims, passages)

    metrics = ["faithfulness", "context_recall", "answer_completeness", "factual_correctness"]
    scores = evaluate([TWO_OF_THREE], metrics, Strict(*arguments)).rows[0].scores.values()
    assert [(each.value, each.method) for each in scores] == [(0, "scripted")] * 4
