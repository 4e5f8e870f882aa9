import re
from xml.etree import ElementTree

import pytest

from rageval import InputError, assert_passes, compare, evaluate, gate
from rageval.metrics import faithfulness
from support import TWO_OF_THREE, numbered_rows, write_jsonl
from support.runs import run_of

MIDDLING = [n % 5 / 8 + 0.25 for n in range(60)]
BETTER = [each + 0.2 for each in MIDDLING]


def test_each_metric_and_their_mean_get_a_verdict():
    before = run_of(up=MIDDLING, down=BETTER, same=MIDDLING)
    found = compare(before, run_of(up=BETTER, down=MIDDLING, same=MIDDLING))
    assert {each.metric: each.verdict for each in found.differences} == {
        "up": "better",
        "down": "worse",
        "same": "unclear",
        "overall": "unclear",
    }
    assert found["up"].low < found["up"].difference == pytest.approx(0.2)


def test_more_comparisons_widen_each_interval():
    runs = [run_of(m=MIDDLING[n:] + MIDDLING[:n]) for n in range(4)]
    assert compare(runs)["run 2", "m"].high > compare(runs[:2])["m"].high


def test_more_refusals_are_worse():
    runs = [
        evaluate([row | change for row in numbered_rows(30)], ["refusal_rate"])
        for change in ({}, {"answer": "I don't know."})
    ]
    assert compare(runs)["refusal_rate"].verdict == "worse"


def test_rows_are_paired_by_question_when_row_numbers_moved():
    questions, numbers = [f"Q{n}" for n in range(60)], list(range(60))
    before = run_of(numbers, questions, m=MIDDLING)
    found = compare(before, run_of(numbers, questions[::-1], m=MIDDLING[::-1]))
    assert (found["m"].pairs, found.moved) == (60, [])


def test_it_names_what_moved_most_and_the_questions_that_differ():
    found = compare(run_of(m=[1, 1, 1, 1, 1]), run_of(m=[1, 0.9, 0, None]))
    assert [(each.question, each.after) for each in found.moved] == [
        ("Question 2?", 0),
        ("Question 1?", 0.9),
    ]
    for words in ("1 rows are only in the baseline", "scored in only one run", "too few"):
        assert words in repr(found)


def test_it_says_when_judges_or_prompts_differ(endpoint):
    first = evaluate([TWO_OF_THREE], [faithfulness], "a")
    assert "judge differs" in repr(compare(first, evaluate([TWO_OF_THREE], [faithfulness], "b")))
    chinese = evaluate([TWO_OF_THREE], [faithfulness.adapt("chinese")], "a")
    assert "prompts differ" in repr(compare(first, chinese))


def test_runs_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="share no metric"):
        compare(run_of(a=[1]), run_of(b=[1]))
    with pytest.raises(InputError, match="no rows can be paired"):
        compare(run_of(a=[1]), run_of(questions=["Other?"], a=[1]))


@pytest.mark.parametrize(
    ("scores", "passes"),
    [
        ([0.8] * 20, True),
        ([0.79] * 20, False),
        ([1] * 15 + [None] * 5, True),
        ([1] * 14 + [None] * 6, False),
        ([1] * 18 + ["broken"] * 2, False),
        ([None] * 20, False),
    ],
)
def test_a_gate_fails_on_a_low_mean_and_when_it_cannot_tell(scores, passes):
    assert bool(gate(run_of(m=scores), fail_under={"m": 0.8})) is passes


def test_a_baseline_gate_fails_on_a_real_drop_or_on_other_questions_but_not_on_noise():
    baseline = run_of(m=BETTER)
    assert gate(run_of(m=BETTER[1:] + BETTER[:1]), baseline=baseline)
    assert not gate(run_of(m=MIDDLING), baseline=baseline)
    assert not gate(run_of(m=BETTER[:10]), baseline=baseline)


def test_the_assertion_shows_the_unsupported_claims(endpoint):
    result = evaluate([TWO_OF_THREE], [faithfulness], "judge")
    assert_passes(result, fail_under={"faithfulness": 0.6})
    with pytest.raises(AssertionError, match="The ferry has a cafe"):
        assert_passes(result, fail_under={"faithfulness": 0.9})


def test_a_failed_gate_exits_with_1_and_writes_markdown_and_junit(cli, endpoint, tmp_path):
    rows = [*numbered_rows(5), TWO_OF_THREE | {"answer": "<img src=x> @team | \x01 [a](b)"}]
    data, markdown, junit = (tmp_path / name for name in ("d.jsonl", "pr.md", "junit.xml"))
    command = ("score", write_jsonl(data, rows), "--llm", "m", "--metrics", "faithfulness")
    assert cli(*command, "--fail-under", "faithfulnes=0.9").status == 2
    assert not endpoint.calls
    assert cli(*command, "--fail-under", "faithfulness=0.5").status == 0
    outputs = ("--markdown", markdown, "--junit", junit)
    assert cli(*command, "--fail-under", "faithfulness=0.9", *outputs).status == 1
    (failure,) = ElementTree.parse(junit).iter("failure")
    assert "Crate 3 is red" in failure.text
    text = markdown.read_text("utf-8")
    assert "FAIL" in text and "Crate 3 is red" in text
    assert not re.search(r"(?<!\\)<img|@team|\[a\]\(b\)", text)


def test_the_commands_compare_and_show(cli, tmp_path):
    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    run_of(m=BETTER, out=old)
    run_of(m=MIDDLING, out=new)
    ran = cli("compare", old, new)
    assert ran.status == 0 and "new against old" in ran.out and "worse" in ran.out
    assert cli("compare", old, new, "--fail-if-worse").status == 1
    assert cli("compare", new, old, "--fail-if-worse").status == 0
    assert cli("show", new, "--baseline", old).status == 1


def test_means_by_a_column_and_a_warning_when_there_are_few():
    answers = {"answer": ["Six.", "I don't know.", "Nine."], "team": ["a", "a", "b"]}
    result = evaluate(answers, ["refusal_rate"])
    assert result.by("team") == {"a": {"refusal_rate": 0.5}, "b": {"refusal_rate": 0}}
    assert "too few" in repr(result) and "too few" not in repr(run_of(m=MIDDLING))
    with pytest.raises(InputError, match="team"):
        result.by("group")


SIX, MUSEUM = "The ferry leaves at six.", "The harbour has a museum."


@pytest.mark.parametrize(
    ("contexts", "answer", "causes"),
    [
        ([SIX], SIX, []),
        ([MUSEUM], "I don't know.", ["retrieval_missed"]),
        ([MUSEUM, SIX], SIX, ["ranked_low"]),
        ([SIX], "I don't know.", ["ignored"]),
        ([SIX], f"{SIX} It flies.", ["made_up"]),
        ([SIX, MUSEUM], MUSEUM, ["ignored", "off_question"]),
    ],
)
def test_a_bad_sample_is_diagnosed(endpoint, contexts, answer, causes):
    row = {"question": "The ferry leaves when?", "contexts": contexts, "answer": answer}
    metrics = "faithfulness answer_relevancy context_precision context_recall answer_completeness"
    result = evaluate([row | {"ground_truth": SIX}], metrics.split(), "judge", "embedder")
    assert result.diagnose(result.rows[0]) == causes
