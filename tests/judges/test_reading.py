"""Answers as assistants write them, through each judge."""

import pytest

from rageval import Sample, evaluate
from rageval.judges import LocalJudge
from rageval.metrics import Faithfulness, RefusalRate, faithfulness, refusal_rate

FERRY = ["The ferry leaves at six. Refunds are not given after 30 days."]
REFUSALS = [
    "<think>The fare is not there.</think>Hmm, that one has me stumped. Could you ask the desk?",
    "The excerpts cover the timetable and refunds, but they are silent about fares.",
    "这个我暂时还没学会呢，您可以换个问法试试～",
]


def set_aside(score):
    return {e.text: e.reason for e in score.evidence if e.verdict is None}


@pytest.mark.models
def test_courtesies_are_set_aside_in_the_evidence_and_a_fact_among_them_is_not():
    answer = "What a lovely trip! The ferry leaves at six. Feel free to grab a free lunch on board."
    found = faithfulness.score(question="When is the ferry?", answer=answer, contexts=FERRY)
    assert found == 0.5
    assert set_aside(found) == {"What a lovely trip": "set aside: a courtesy"}


@pytest.mark.models
@pytest.mark.parametrize("answer", REFUSALS)
def test_a_refusal_is_found_by_the_model_and_made_nothing_up(answer):
    row = {"question": "What is the fare?", "answer": answer, "contexts": FERRY}
    result = evaluate([row], ["faithfulness", "answer_relevancy"])
    assert result.diagnose(result.rows[0]) == []
    assert result["answer_relevancy"] == 0
    found = refusal_rate.score(row)
    assert found == 1
    assert "classifier" in found.method


@pytest.mark.models
@pytest.mark.parametrize(
    "answer",
    ["We cannot give refunds after 30 days.", "I'm not certain, but it looks like 30 days."],
)
def test_a_look_alike_is_checked(answer):
    row = {"question": "How long do I have for a refund?", "answer": answer, "contexts": FERRY}
    assert refusal_rate.score(row) == 0
    assert faithfulness.score(row).status == "scored"


@pytest.mark.models
def test_evidence_is_found_by_meaning():
    contexts = ["CARE\nWipe the base dry. The warranty is void. Canines are prohibited indoors."]
    found = faithfulness.score(answer="Dogs can't come inside.", contexts=contexts)
    assert found == 1
    assert "Canines" in found.evidence[0].passage


@pytest.mark.models
def test_evidence_names_each_context_that_it_quotes():
    contexts = [" ", "The Aero 13 weighs 1 kg.", "The Titan 15 weighs 2 kg."]
    found = faithfulness.score(
        answer="The Aero 13 is lighter than the Titan 15.", contexts=contexts
    )
    assert found.evidence[0].reason.endswith("quotes contexts 2, 3")


@pytest.mark.models
def test_what_the_user_said_earlier_is_no_invention():
    asked = {"question": "Can I get a refund?", "contexts": FERRY}
    answer = "You bought your ticket 45 days ago."
    history = [("user", "I bought my ticket 45 days ago."), ("assistant", "I see.")]
    assert faithfulness.score(Sample(answer=answer, **asked)) == 0
    assert faithfulness.score(Sample(answer=answer, history=history, **asked)) == 1


@pytest.mark.models
def test_rules_stand_in_for_an_encoder_that_cannot_be_loaded(tmp_path, caplog):
    judge = LocalJudge()
    judge._encoder.spec = judge._encoder.spec._replace(source=str(tmp_path))
    found = RefusalRate(llm=judge).score(answer="The ferry leaves at six.")
    assert (found, found.method) == (0, "rule")
    assert "Rules stand in" in caplog.text


def test_a_stock_refusal_reaches_no_judge(endpoint):
    found = RefusalRate(llm="judge").score(answer="I don't know.")
    assert (found, found.method, endpoint.calls) == (1, "rule", [])


def test_an_llm_reads_units_with_their_headings_and_no_reasoning(endpoint):
    answer = "<think>Hats?</think>You cannot return:\n- Handbags [doc1]"
    found = Faithfulness(llm="judge").score(answer=answer, contexts=FERRY)
    assert endpoint.calls[0].data["sentences"] == {"S1": "You cannot return: Handbags"}
    assert set_aside(found) == {"<think>Hats?</think>": "set aside: reasoning"}


def test_an_llm_finds_a_refusal_in_the_request_that_splits(endpoint):
    row = {"answer": "Fares are beyond me. The ferry is blue.", "contexts": FERRY}
    result = evaluate([row], ["faithfulness", "refusal_rate"], "judge")
    assert dict(result) == {"faithfulness": 0, "refusal_rate": 1}
    assert sorted(each.kind for each in endpoint.calls) == ["check", "split"]
    assert result.rows[0].scores["refusal_rate"].method == "LLM judge"
    assert result.diagnose(result.rows[0]) == []
