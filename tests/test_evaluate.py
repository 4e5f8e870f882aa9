import asyncio
import json
import subprocess
import sys
import threading
import time

import datasets
import pandas as pd
import pytest

from rageval import InputError, JudgeError, Sample, aevaluate, evaluate
from rageval.metrics import Faithfulness, faithfulness
from support import TWO_OF_THREE, numbered_rows, write_jsonl
from support.endpoint import said

ROWS = numbered_rows(4)
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
VALUES = [0.5, 1, 1, 0.5]


def values(result):
    return [row.scores["faithfulness"].value for row in result.rows]


def renamed(**names):
    return [{names.get(key, key): value for key, value in row.items()} for row in ROWS]


@pytest.mark.parametrize(
    "make",
    [
        lambda path: ROWS,
        lambda path: iter(ROWS),
        lambda path: COLUMNS,
        lambda path: [Sample(**row) for row in ROWS],
        lambda path: pd.DataFrame(ROWS),
        lambda path: datasets.Dataset.from_dict(COLUMNS),
        lambda path: datasets.Dataset.from_dict(COLUMNS).to_pandas(),
        lambda path: datasets.DatasetDict(test=datasets.Dataset.from_dict(COLUMNS)),
        lambda path: write_jsonl(path / "rows.jsonl", ROWS),
        lambda path: str(write_jsonl(path / "rows.json", [ROWS])),
        lambda path: renamed(
            question="user_input", answer="response", contexts="retrieved_contexts"
        ),
        lambda path: renamed(
            question="input", answer="actual_output", contexts="retrieval_context"
        ),
    ],
)
def test_every_form_of_data_set_gives_the_same_rows(endpoint, tmp_path, make):
    result = evaluate(make(tmp_path), [faithfulness], llm="judge")
    assert values(result) == VALUES
    assert [row.sample.id for row in result.rows] == COLUMNS["id"]


def test_column_map_goes_from_our_name_to_theirs(endpoint):
    rows = renamed(answer="bot_reply")
    assert (
        values(evaluate(rows, [faithfulness], "judge", column_map={"answer": "bot_reply"}))
        == VALUES
    )
    with pytest.raises(InputError, match="goes on the right"):
        evaluate(rows, [faithfulness], "judge", column_map={"bot_reply": "answer"})


def test_a_result_is_a_dict_of_means_and_a_table(endpoint):
    result = evaluate(ROWS, [faithfulness], llm="judge")
    assert dict(result.items()) == json.loads(json.dumps(result)) == {"faithfulness": 0.75}
    assert pd.DataFrame({"a": result, "b": result}).T["faithfulness"].tolist() == [0.75, 0.75]
    assert result.to_pandas()["faithfulness"].tolist() == VALUES
    assert "0.750" in str(result)


def test_the_default_is_the_first_four_as_far_as_the_columns_allow(endpoint):
    three = ["faithfulness", "answer_relevancy", "context_precision"]
    assert list(evaluate(ROWS, llm="judge", embeddings="e")) == three
    assert list(evaluate([TWO_OF_THREE], llm="judge", embeddings="e")) == [*three, "context_recall"]


def test_input_order_is_kept_when_early_rows_finish_last(endpoint):
    endpoint.script = lambda call: time.sleep(0.1 * ("Crate 1 " in str(call.body)))
    assert [r.sample.id for r in evaluate(ROWS, [faithfulness], "judge").rows] == COLUMNS["id"]


@pytest.mark.parametrize(
    ("options", "most"), [({"max_workers": 3}, 3), ({"is_async": False}, 1), ({"batch_size": 2}, 2)]
)
def test_requests_in_flight_are_bounded(endpoint, options, most):
    active, peaks = set(), []

    def script(call):
        active.add(threading.current_thread())
        peaks.append(len(active))
        time.sleep(0.02)
        active.remove(threading.current_thread())

    endpoint.script = script
    evaluate(numbered_rows(9), [faithfulness], llm="judge", **options)
    assert max(peaks) <= most
    assert (max(peaks) > 1) == (most > 1)


def test_both_forms_work_inside_a_running_loop_without_patching_it(endpoint):
    async def main():
        run = type(asyncio.get_running_loop()).run_until_complete
        both = (
            evaluate(ROWS, [faithfulness], "judge"),
            await aevaluate(ROWS, [faithfulness], "judge"),
        )
        assert type(asyncio.get_running_loop()).run_until_complete is run
        return both

    assert list(map(values, asyncio.run(main()))) == [VALUES, VALUES]


def test_a_broken_judge_fails_its_row_unless_asked_to_raise(endpoint):
    endpoint.script = lambda call: said("No.") if "Crate 1 " in str(call.body) else None
    assert values(evaluate(ROWS, [faithfulness], "judge")) == [0.5, None, 1, 0.5]
    with pytest.raises(JudgeError):
        evaluate(ROWS, [faithfulness], "judge", raise_exceptions=True)


def test_a_metric_can_have_its_own_judge(endpoint):
    evaluate([TWO_OF_THREE], [Faithfulness(llm="strong"), "context_recall"], llm="cheap")
    used = {call.body["model"]: "Dogs" in str(call.body) for call in endpoint.calls}
    assert used == {"strong": False, "cheap": True}
    assert {call.body["temperature"] for call in endpoint.calls} == {0}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({**COLUMNS, "answer": ["a"]}, {}, "'answer' has 1 values, while the other columns have 4"),
        (renamed(contexts="notes"), {}, "needs the contexts.*'notes'.*column_map"),
        (ROWS, {"metrics": ["faithfullness"]}, "Did you mean 'faithfulness'"),
        (ROWS, {"metrics": [faithfulness, Faithfulness()]}, "Two metrics"),
        ([*ROWS, {"answer": {"a": 1}}], {}, "Sample 5: the 'answer' cell holds a dict"),
        ([], {}, "no samples"),
        (ROWS, {"max_workers": 0}, "max_workers"),
        (ROWS, {"llm": object()}, "llm= takes"),
        (ROWS, {"max_cost": 1}, "price of judge is unknown"),
        ("nowhere.jsonl", {}, "nowhere.jsonl cannot be read"),
    ],
)
def test_bad_input_is_named_before_any_judge_call(endpoint, data, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(data, **{"metrics": [faithfulness], "llm": "judge", **options})
    assert not endpoint.calls


def test_a_model_with_no_endpoint_is_refused():
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        evaluate(ROWS, [faithfulness], llm="judge")


def test_without_either_extra_the_message_says_how_to_get_a_judge(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install .*\[cpu\].*--llm"):
        evaluate(ROWS, [faithfulness])


def test_scoring_through_an_endpoint_imports_no_framework_and_no_torch(endpoint):
    program = f"""
import sys, threading, rageval
assert threading.active_count() == 1 and not {{"openai", "numpy"}} & set(sys.modules)
print(rageval.evaluate({ROWS}, llm="judge", embeddings="e")["faithfulness"])
print(*{{"torch", "transformers", "langchain_core", "llama_index", "pandas"}} & set(sys.modules))
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert ran.stdout.split() == ["0.75"]


def test_an_adapter_without_its_framework_raises_an_import_error_that_names_the_extra():
    program = """
import sys
sys.modules["langchain_core"] = None
try:
    import rageval_langchain
except ImportError as error:
    print(error)
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert '".[langchain]"' in ran.stdout
