import json
import random

import pytest

from rageval import InputError, Sample, compare, evaluate
from rageval.metrics import Rubric, ToolCallAccuracy, consistency, mrr, tool_call_accuracy
from rageval.sample import Context
from rageval.stats import difference_interval, mean_interval
from rageval.testing import ScriptedJudge
from support.endpoint import said
from support.live import Given

HISTORY = [("user", "What is the adult fare?"), ("assistant", "The adult fare is 12 crowns.")]
FIND, BOOK = {"name": "find", "args": {"query": "Ferry", "k": 3}}, {"name": "book", "args": {}}


@pytest.mark.parametrize(
    ("made", "expected", "value"),
    [
        ([FIND, BOOK], ["book", "find"], 1),
        ([FIND], [{"name": "find", "arguments": '{"query": "ferry"}'}], 1),
        ([FIND], [{"function": {"name": "find", "arguments": {"k": 4}}}], 0),
        ([FIND, FIND, BOOK], "find, book", 2 / 3),
        ([FIND, {"name": "find", "args": {"k": 9}}], ["find", FIND], 1),
        ([], ["find"], 0),
        ([], [], 1),
        ([FIND], [], 0),
    ],
)
def test_tool_calls_are_matched_one_to_one(made, expected, value):
    found = tool_call_accuracy.score(tool_calls=made, expected_tool_calls=expected)
    assert found.value == pytest.approx(value)
    assert all(each.verdict for each in found.evidence) == (value == 1)


def test_their_order_counts_if_that_is_asked_for():
    row = {"tools_called": [BOOK, FIND, BOOK], "expected_tools": ["find", "book", "find"]}
    assert ToolCallAccuracy(ordered=True).score(row) == pytest.approx(2 / 3)


def test_an_llm_is_shown_the_earlier_turns_for_consistency_and_for_a_rubric(endpoint):
    row = {"question": "Again?", "answer": "The adult fare is 12 crowns.", "history": HISTORY}
    result = evaluate([row], [consistency], "judge")
    assert result.rows[0].scores["consistency"].evidence[0].against == "history"
    assert HISTORY[1][1] in endpoint.calls[-1].data["passages"]["P1"]
    endpoint.script = lambda call: said('{"reason": "It is.", "met": true}')
    for rubric, sees in ((Rubric("Polite."), True), (Rubric("Polite.", sees=["answer"]), False)):
        evaluate([row], [rubric], "judge")
        assert ("history" in endpoint.calls[-1].data) == sees


def test_a_first_turn_has_no_consistency():
    assert evaluate([{"answer": "Six."}], [consistency], ScriptedJudge())["consistency"] is None


@pytest.mark.models
@pytest.mark.parametrize(
    ("question", "answer", "value"),
    [
        ("Could you repeat that?", "Adults pay a fare of 12 crowns.", 1),
        ("Could you repeat that?", "The adult fare is 15 crowns.", 0),
        ("And for children?", "It is 6 crowns.", 1),
    ],
)
def test_the_local_judge_finds_a_changed_story(question, answer, value):
    assert consistency.score(question=question, answer=answer, history=HISTORY) == value


@pytest.mark.models
def test_the_local_judge_reads_a_follow_up_with_its_history():
    contexts = ["The adult fare is 12 crowns. The fare for children is 6 crowns."]
    asked = {"question": "And for children?", "history": HISTORY, "contexts": contexts}
    rows = [{**asked, "answer": f"It is {fare} crowns."} for fare in (6, 12)]
    assert [row.scores["faithfulness"] for row in evaluate(rows, ["faithfulness"]).rows] == [1, 0]


def test_ranks_are_those_of_this_turns_retrieval():
    contexts = [Context("Old.", "a"), Context("New.", "b")]
    noted = {"reference_context_ids": ["b"], "carried_over": [0]}
    sample = Sample("When?", contexts, metadata=noted)
    assert (mrr.score(sample), mrr.score(sample).evidence[0].context_index) == (1, 1)
    rows = [sample, Sample("When?", contexts, metadata={**noted, "carried_over": [0, 1]})]
    result = evaluate(rows, ["context_precision", "mrr"], ScriptedJudge("Old."))
    assert [[s.value for s in row.scores.values()] for row in result.rows] == [[1, 1], [None, None]]


MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "What is the fare?"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find"}}]},
    {"role": "tool", "tool_call_id": "1", "content": '["Adults pay 12.", "Children pay 6."]'},
    {"role": "assistant", "content": "12 crowns."},
    {"role": "user", "content": "And for children?"},
    {"role": "assistant", "content": "6 crowns."},
]


def test_a_row_of_messages_is_a_sample_for_each_turn(tmp_path):
    (path := tmp_path / "chats.jsonl").write_text(json.dumps({"id": "c", "messages": MESSAGES}))
    first, second = (row.sample for row in evaluate(path, ["faithfulness"], ScriptedJudge()).rows)
    assert (first.id, first.metadata["tool_calls"]) == ("c-1", [{"name": "find", "args": {}}])
    assert first.contexts == second.contexts == ("Adults pay 12.", "Children pay 6.")
    assert [turn.content for turn in second.history] == ["What is the fare?", "12 crowns."]
    assert (second.metadata["conversation_id"], second.metadata["carried_over"]) == ("c", [0, 1])


def test_fields_beside_the_messages_are_the_last_turns():
    row = {"messages": json.dumps(MESSAGES), "contexts": ["Six."], "reference": "6"}
    (only,) = (each.sample for each in evaluate([row], ["faithfulness"], ScriptedJudge()).rows)
    assert (only.answer, only.contexts, only.ground_truth) == ("6 crowns.", ("Six.",), "6")
    with pytest.raises(InputError, match="no list of messages"):
        evaluate([{"messages": "hello"}], ["faithfulness"], ScriptedJudge())


def test_intervals_hold_when_a_conversations_turns_rise_and_fall_together():
    draws, covered = random.Random(0), {"mean": 0, "difference": 0, "unclustered": 0}
    for _ in range(400):
        levels = [(f"c{n}", draws.betavariate(0.8, 0.2)) for n in range(25)]
        turns = [each for each in levels for _ in range(draws.randint(1, 9))]
        clusters, values = [name for name, _ in turns], [draws.random() < p for _, p in turns]
        for name, found in (
            ("mean", mean_interval(values, clusters=clusters)),
            ("difference", difference_interval(values, clusters=clusters)),
            ("unclustered", mean_interval(values)),
        ):
            covered[name] += found.low <= 0.8 <= found.high
    assert min(covered["mean"], covered["difference"]) > 0.92 * 400 > 1.1 * covered["unclustered"]


def test_a_summary_and_a_comparison_count_a_conversation_once():
    def run(gain, **named):
        rows = [
            {"question": f"{n}?", "answer": str(gain * (n < 30)), **dict.fromkeys(named, n // 10)}
            for n in range(60)
        ]
        return evaluate(rows, [Given()])

    alone, together = (
        run(1, **named).summary["given"].interval for named in ({}, {"conversation_id": 1})
    )
    assert together.high - together.low > 2 * (alone.high - alone.low)
    assert compare(run(0), run(1))["given"].verdict == "better"
    assert compare(run(0), run(1, conversation_id=1))["given"].verdict == "unclear"
