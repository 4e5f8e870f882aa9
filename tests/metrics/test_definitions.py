"""Each metric's formula and rules, over a scripted judge."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rageval import InputError, Sample, Score, evaluate
from rageval.metrics import (
    AnswerCorrectness,
    AnswerRelevancy,
    ContextPrecision,
    Faithfulness,
    Metric,
)
from rageval.metrics._context_precision import average_precision
from rageval.metrics.registry import BY_NAME
from support import FERRY, JUDGED, TWO_OF_THREE
from support.endpoint import Reply

pytestmark = pytest.mark.usefixtures("endpoint")


def scores(metrics, **row):
    return evaluate([row], metrics, llm="judge", embeddings="embedder").rows[0].scores


def score(metric, **row):
    (only,) = scores([metric], **row).values()
    return only


def embed_as(endpoint, vectors):
    def script(call):
        if call.kind == "embed":
            return Reply({"data": [{"embedding": vectors[text]} for text in call.body["input"]]})
        return None

    endpoint.script = script


def test_faithfulness_is_two_of_three_with_the_evidence_for_each():
    found = score("faithfulness", **TWO_OF_THREE)
    assert found.value == pytest.approx(2 / 3)
    quoted = [
        (TWO_OF_THREE["answer"][slice(*e.span)], e.verdict, e.passage) for e in found.evidence
    ]
    assert quoted == [
        ("The ferry leaves at six.", True, FERRY),
        ("The ferry has a cafe.", False, None),
        ("Bicycles travel free.", True, FERRY),
    ]
    assert (found.method, found.soft) == ("LLM judge", None)


def test_a_claim_that_is_only_not_contradicted_is_unsupported():
    row = {"answer": "巴黎是法国首都，人口约 200 万。", "contexts": ["巴黎是法国首都。"]}
    assert score("faithfulness", **row) == 0.5


def test_the_judge_of_faithfulness_never_sees_the_ground_truth(endpoint):
    scores(["faithfulness", "context_recall"], **TWO_OF_THREE)
    (call,) = (each for each in endpoint.calls if "cafe" in str(each.body))
    assert "Dogs" not in str(call.body)


def test_relevancy_is_the_mean_cosine_of_questions_written_from_the_answer_alone(endpoint):
    embed_as(endpoint, {"When?": [1, 0], "At six.": [1, 1]})
    found = score(AnswerRelevancy(strictness=2), question="When?", answer="At six.")
    assert found.value == pytest.approx(math.sqrt(0.5))
    assert len(found.evidence) == 2
    assert "When?" not in str(endpoint.of_kind("questions")[0].body)


@pytest.mark.parametrize("answer", ["I don't know.", "我不知道。", "Well, that depends."])
def test_a_non_answer_has_no_relevancy(answer):
    assert score("answer_relevancy", question="When?", answer=answer) == 0


@pytest.mark.parametrize("metric", ["answer_relevancy", "answer_similarity"])
def test_a_negative_cosine_is_clipped(endpoint, metric):
    embed_as(endpoint, {"Up": [1, 0], "Down": [-1, 0]})
    assert score(metric, question="Up", ground_truth="Up", answer="Down") == 0


def test_similarity_needs_no_chat_model(endpoint):
    embed_as(endpoint, {"a": [3, 4], "b": [4, 3]})
    assert score("answer_similarity", answer="a", ground_truth="b").value == pytest.approx(0.96)
    assert {call.kind for call in endpoint.calls} == {"embed"}


@pytest.mark.parametrize(
    ("useful", "expected"), [([1, 0, 1, 0], 5 / 6), ([0, 0], 0), ([0, 1], 0.5), ([], 0)]
)
def test_context_precision_rewards_useful_contexts_that_rank_first(useful, expected):
    contexts = [f"{'The ferry' if flag else 'A museum'} {n}" for n, flag in enumerate(useful)]
    found = score("context_precision", question="Where is the ferry", contexts=contexts)
    assert found.value == pytest.approx(expected)


def test_usefulness_is_for_the_ground_truth_where_there_is_one():
    row = {"question": "Where is the museum", "contexts": TWO_OF_THREE["contexts"]}
    assert score("context_precision", **row) == 0.5
    assert score("context_precision", **row, ground_truth="Bicycles travel free.") == 1


def test_joined_contexts_have_no_ranks_but_can_support_claims():
    sample = Sample("When?", [FERRY], "Bicycles travel free.", contexts_joined=True)
    assert ContextPrecision(llm="judge").score(sample).status == "unscored"
    assert Faithfulness(llm="judge").score(sample) == 1


@given(st.lists(st.booleans(), max_size=30))
def test_average_precision_is_the_sum_of_precision_at_the_useful_ranks(useful):
    at_useful = [sum(useful[:rank]) / rank for rank, flag in enumerate(useful, 1) if flag]
    assert average_precision(useful) == pytest.approx(sum(at_useful) / max(len(at_useful), 1))


def test_the_metrics_against_the_ground_truth():
    found = scores(JUDGED, **TWO_OF_THREE)
    similarity, share, complete = float(found["answer_similarity"]), 1 / 3, 1 / 2
    assert 0 < similarity < 1
    assert found["context_recall"] == 0.5
    assert found["answer_completeness"] == complete
    assert found["factual_correctness"].value == pytest.approx(0.4)
    assert found["answer_correctness"].value == pytest.approx((similarity + share) / 2)
    weighted = score(AnswerCorrectness(weights=[1, 3]), **TWO_OF_THREE)
    assert weighted.value == pytest.approx(0.25 * similarity + 0.75 * share)
    as_ragas = score(AnswerCorrectness.ragas(), **TWO_OF_THREE)
    assert as_ragas.value == pytest.approx(0.25 * similarity + 0.75 * 0.4)


def test_adding_a_metric_changes_neither_the_requests_nor_the_score_of_another(endpoint):
    def run(metrics):
        endpoint.calls.clear()
        result = evaluate([TWO_OF_THREE], metrics, "judge", "embedder", cache=False)
        return result.rows[0].scores, {str(c.body) for c in endpoint.calls if c.kind != "embed"}

    together, all_requests = run(JUDGED)
    for name in together:
        alone, requests = run([name])
        assert alone[name] == together[name]
        assert requests <= all_requests


@pytest.mark.parametrize(("count", "requests"), [(1, 1), (4, 3), (6, 5), (8, 6)])
def test_judgements_are_shared_between_metrics(endpoint, count, requests):
    scores(list(BY_NAME)[:count], **TWO_OF_THREE)
    assert len(endpoint.calls) - len(endpoint.of_kind("embed")) == requests


def test_a_missing_field_is_unscored_and_named(endpoint):
    rows = [{**TWO_OF_THREE, "ground_truth": None}, {**TWO_OF_THREE, "ground_truth": " "}]
    result = evaluate(rows, ["context_recall"], llm="judge")
    assert {str(row.scores["context_recall"]) for row in result.rows} == {
        "unscored: missing ground_truth"
    }
    assert result["context_recall"] is None
    assert not endpoint.calls


def test_an_empty_list_of_contexts_supports_no_claim(endpoint):
    found = scores(["faithfulness", "context_recall"], **{**TWO_OF_THREE, "contexts": []})
    assert list(found.values()) == [0, 0]
    assert not endpoint.of_kind("verify")


def test_an_answer_equal_to_its_ground_truth_is_correct_without_a_judge(endpoint):
    assert set(scores(JUDGED[4:8], answer="In 1871.", ground_truth="in 1871").values()) == {1}
    assert not endpoint.calls


def test_an_answer_with_no_claims_is_unscored_and_counted():
    rows = [TWO_OF_THREE, {**TWO_OF_THREE, "answer": "I don't know."}]
    result = evaluate(rows, ["faithfulness", "factual_correctness"], llm="judge")
    summary = result.summary["faithfulness"]
    assert (summary.scored, summary.unscored, summary.failed) == (1, 1, 0)
    assert result["faithfulness"] == pytest.approx(2 / 3)
    assert result.rows[1].scores["factual_correctness"] == 0


def test_claims_are_read_with_the_question_and_the_conversation_in_view(endpoint):
    history = [{"role": "user", "content": "Tell me of the tower."}]
    score("faithfulness", question="When?", answer="1871", contexts=["In 1871."], history=history)
    data = endpoint.of_kind("check")[0].data
    assert (data["question"], data["history"]) == ("When?", history)


def test_a_custom_metric_writes_one_method():
    class ShortAnswer(Metric):
        needs = ("answer",)

        def _score(self, row):
            return len(row["answer"]) <= row["limit"]

    class FullyFaithful(Metric):
        async def _ascore(self, row):
            return all(each.verdict for each in await row.answer_vs_contexts())

    found = scores([ShortAnswer(), FullyFaithful], **TWO_OF_THREE, limit=100)
    assert found == {"short_answer": 1, "fully_faithful": 0}


@pytest.mark.parametrize("value", [math.nan, 1.5, -1, "high"])
def test_a_custom_value_that_is_no_score_fails(value):
    class Odd(Metric):
        def _score(self, row):
            return value

    assert score(Odd(), answer="a").status == "failed"


def test_a_score_works_as_a_float_unless_it_has_no_value():
    found = Faithfulness(llm="judge").score(**TWO_OF_THREE)
    assert (f"{found:.2f}", round(found, 1), found > 0.5, 3 * found) == ("0.67", 0.7, True, 2)
    with pytest.raises(ValueError, match="unscored: no claims"):
        float(Score.unscored("no claims"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: AnswerCorrectness(weights=[0, 0]),
        lambda: AnswerRelevancy(strictness=0),
        Metric().score,
    ],
)
def test_bad_settings_of_a_metric_are_refused(make):
    with pytest.raises(InputError):
        make()
