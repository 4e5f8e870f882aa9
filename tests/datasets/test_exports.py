"""Files as other tools and teams save them. All text and all expectations are model-written."""

import csv
import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage

from rageval import InputError, evaluate, load_run
from rageval.datasets.dataset import Dataset, sources_of
from rageval.metrics import Metric, context_recall
from rageval.sample import FIELDS
from rageval.testing import ScriptedJudge
from support import FIXTURES, write_jsonl

FOLDER = FIXTURES / "exports"
FILES = sorted(path for path in FOLDER.iterdir() if not path.name.endswith(".expected.json"))
REFUSED = {"langsmith_dataset_export": "--column", "phoenix_spans_dataframe": "give no sample"}
ASKED, SAID, GOLD = "When does the ferry leave?", "It leaves at seven.", "It leaves at six."
FOUND = ["The ferry leaves at six from pier two.", "Bicycles travel free on all crossings."]
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip)


def read(rows, **column_map):
    return list(Dataset(sources_of(rows), column_map))


def fields(sample):
    return [sample.to_dict()[name] for name in FIELDS]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_an_export_gives_its_samples(cli, path):
    expected = json.loads(path.with_name(f"{path.stem}.expected.json").read_text("utf-8"))
    ran = cli("samples", path, *expected.get("flags", ()))
    if path.stem in REFUSED:
        assert ran.status == 2 and REFUSED[path.stem] in ran.err
        return
    assert f"Read {path}" in ran.err or "trace_id" in ran.rows[0]
    for row, wanted in zip(ran.rows, expected["samples"], strict=True):
        if row.get("contexts_joined"):
            assert all(each in row["contexts"][0] for each in wanted["contexts"])
            row["contexts"] = wanted["contexts"]
        assert {name: row[name] for name in FIELDS if row[name] is not None} == wanted


@pytest.mark.parametrize(
    "names",
    [
        "userQuery retrievedChunks llmResponse goldAnswer",
        "Q Passages Prediction Target",
        "prompt search_results gpt4_answer answer",
        "inputs.query outputs.docs outputs.answer expectations.answer",
        "用户问题 召回片段 机器人回复 参考答案",
        "提问 参考资料 模型输出 答案",
    ],
)
def test_a_name_is_read_by_its_words(names):
    (sample,) = read([dict(zip(names.split(), (ASKED, FOUND, SAID, GOLD), strict=True))])
    assert fields(sample) == [ASKED, FOUND, SAID, GOLD]


@pytest.mark.parametrize(
    "other",
    [
        {"answer_score": 0.5, "question_type": "a plain fact", "context_length": 12},
        {"result": "pass", "response_model": "gpt-4o", "answer_correct": "yes"},
        {"sources": ["timetable.pdf", "https://example.org/ferry"], "source": "the wiki"},
        {"judge_response": "The answer is wrong.", "system_prompt": "Answer in few words."},
        {"prediction": "hallucinated", "expected": "refuse", "llm_output": '{"tokens": 5}'},
        {"Sources": "Ferry guide (2).pdf - Page 4; fares.pdf - Page 1", "参考来源": "手册第三章"},
        {"retrieved_chunks": ["ferry_chunk_12"], "results": [{"question": "Is it so?"}]},
        {"rewritten_query": "ferry departure time", "previous_answer": "It has left already."},
    ],
)
def test_a_column_that_only_sounds_like_a_field_is_metadata(other):
    (sample,) = read([{"question": ASKED, "answer": SAID, **other}])
    assert (fields(sample), sample.metadata) == ([ASKED, None, SAID, None], other)


@pytest.mark.parametrize(
    "text", ["color='red'", "Config(debug='on')", '{"answer": "Oslo", "sure": 0.9}', '["a", "b"]']
)
def test_text_that_is_code_or_json_stays_as_it_is(text):
    (sample,) = read([dict.fromkeys(("question", "answer", "ground_truth"), text)])
    assert fields(sample) == [text, None, text, text]


def test_short_predictions_beside_short_answers_are_the_systems():
    (sample,) = read([{"question": ASKED, "answer": "1240", "prediction": "1250"}])
    assert (sample.answer, sample.ground_truth) == ("1250", "1240")


@pytest.mark.parametrize("column", ["chunk_size", "retrieval_method", "trace_id", "model"])
def test_rows_of_different_runs_are_not_gathered(column):
    row = {"question": ASKED, "answer": SAID, "score": 1}
    rows = [{**row, "contexts": each, column: f"{n}"} for n, each in enumerate(FOUND)]
    assert len(read(rows)) == 2


def test_a_row_that_the_system_left_unanswered_is_not_given_the_gold_answer():
    rows = [{"question": ASKED, "answer": GOLD}] * 300
    first, *_, last = read([*rows, {**rows[0], "generated_answer": SAID}])
    assert (first.answer, first.ground_truth, last.answer) == (None, GOLD, SAID)


@pytest.mark.parametrize(
    ("row", "remedy"),
    [
        ({"q": ASKED, "gpt4_answer": SAID, "llama_answer": GOLD}, {"answer": "llama_answer"}),
        ({"q": ASKED, "answer": GOLD, "output": SAID}, {"answer": "output"}),
        (
            {"q": ASKED, "contexts": FOUND[:1], "retrieved_docs": FOUND},
            {"contexts": "retrieved_docs"},
        ),
        ({"input": ASKED, "output": SAID, "reference": GOLD}, {"contexts": "reference"}),
        ({"inputs": {"q": ASKED}, "outputs": {"answer": GOLD}}, {"ground_truth": "outputs.answer"}),
        ({"question": ASKED, "answers": ["Six.", "06:00"]}, {"alternatives": "answers"}),
    ],
)
def test_two_readings_are_refused_with_the_flag_that_settles_them(row, remedy):
    ((field, column),) = remedy.items()
    with pytest.raises(InputError, match=f"--column {field}={column}"):
        read([row])
    assert read([row], **remedy)[0].has(field.replace("alternatives", "ground_truth"))


def test_a_run_says_what_it_read_and_what_it_left_out(caplog):
    row = {"query": ASKED, "chunks": FOUND, "answer": SAID, "sme_answer": GOLD}
    with caplog.at_level(logging.WARNING):
        assert "context_recall" not in evaluate([row], llm=ScriptedJudge())
    assert "question from 'query'; contexts from 'chunks'; answer from 'answer'" in caplog.text
    assert "want of the ground truth: context_recall. If 'sme_answer' is that" in caplog.text
    assert "--column ground_truth=sme_answer" in caplog.text


def test_a_custom_metric_still_finds_a_column_under_its_own_name():
    class Same(Metric):
        needs = ("expected_answer",)

        def _score(self, row):
            return row["expected_answer"] == GOLD

    assert evaluate([{"question": ASKED, "expected_answer": GOLD}], [Same()])["same"] == 1


@pytest.mark.parametrize(
    "path", ["got.hits[].body", "$.got.hits[*].body", "结果.段落", "split(flat, '\\n')", "all.0"]
)
def test_a_path_reaches_into_records_and_into_cells_of_json(tmp_path, path):
    row = {"question": ASKED, "got": {"hits": [{"body": each} for each in FOUND]}}
    row |= {"结果": {"段落": FOUND}, "flat": "\n".join(FOUND), "all": [FOUND, []]}
    with (table := tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        cells = (v if isinstance(v, str) else json.dumps(v) for v in row.values())
        csv.writer(file).writerows([row, cells])
    for source in (table, write_jsonl(tmp_path / "a.jsonl", [row])):
        assert list(read(source, contexts=path)[0].contexts) == FOUND


@pytest.mark.parametrize(
    ("path", "words"), [("got.nothing", "columns are"), ("got.a[", "JMESPath")]
)
def test_a_path_that_leads_nowhere_is_refused(path, words):
    with pytest.raises(InputError, match=words):
        read([{"question": ASKED, "got": {"a": 1}}], answer=path)


@pytest.mark.parametrize("seam", ["\n\n", "\n", " | ", "; ", "\n---\n", " [2] ", "|||"])
def test_joined_passages_are_marked_until_the_user_says_otherwise(seam):
    rows = [{"question": ASKED, "contexts": seam.join(FOUND)}]
    assert (
        read(rows)[0].contexts_joined and not read(rows, contexts="[contexts]")[0].contexts_joined
    )


@pytest.mark.parametrize("written", [int, "{:.2f}".format, "{:E}".format])
def test_passage_rows_are_gathered_by_rank_wherever_they_stand(written):
    rows = [
        {
            "question": asked,
            "answer": SAID,
            "rank": written(rank),
            "passage": FOUND[rank - 1],
            "doc_id": rank,
        }
        for rank in (2, 1)
        for asked in (ASKED, "And on Sundays?", ASKED)
    ]
    samples = read(rows)
    assert [each.question for each in samples] == [ASKED, "And on Sundays?", ASKED]
    assert all((list(s.contexts), s.context_ids) == (FOUND, ("1", "2")) for s in samples)


def test_repeated_rows_that_may_be_passages_are_refused():
    rows = [{"question": ASKED, "answer": SAID, "contexts": each} for each in FOUND]
    with pytest.raises(InputError, match="--column group=question"):
        read(rows)
    assert [len(each.contexts) for each in read(rows, group="question")] == [2]
    assert [len(each.contexts) for each in read(rows, contexts="[contexts]")] == [1, 1]


@given(st.lists(TEXTS, min_size=1, max_size=4), TEXTS)
def test_printed_objects_give_their_texts_back(contexts, answer):
    scored = [(Document(each, metadata={"page": 1}), 0.5) for each in contexts]
    for printed in (str, repr):
        row = {"question": ASKED, "contexts": str(scored), "answer": printed(AIMessage(answer))}
        assert fields(read([row])[0])[1:3] == [contexts, answer]


def test_a_list_with_a_stray_apostrophe_is_refused_and_not_mended():
    with pytest.raises(InputError, match="starts as a list"):
        read([{"contexts": "['It's Bob's boat', 'Dogs go free']"}])


@pytest.mark.parametrize(
    "truths",
    [{"ground_truth": {"any_of": [SAID, GOLD]}}, {"reference": SAID, "acceptable_answers": [GOLD]}],
)
def test_the_best_of_the_alternatives_counts(tmp_path, truths):
    row = {"question": ASKED, "contexts": FOUND, "answer": GOLD, **truths}
    judge, out = ScriptedJudge(["seven"]), tmp_path / "run.jsonl"
    assert set(
        evaluate([row], [context_recall, "factual_correctness"], judge, out=out).values()
    ) == {1}
    assert GOLD in load_run(out).rows[0].scores["context_recall"].reason
    parts = {"contexts": FOUND, "ground_truth": [SAID, GOLD]}
    assert evaluate([parts], [context_recall], judge)["context_recall"] == 0.5
