import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rageval import Context, Evidence, InputError, Row, Sample, Score, evaluate, load_run
from rageval.runs.file import RunWriter, new_header
from support import FIXTURES, numbered_rows, write_jsonl
from support.endpoint import said

ROWS = numbered_rows(6)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.jsonl"


def run(out, rows=ROWS, metrics=("faithfulness",), llm="judge", **options):
    return evaluate(rows, metrics, llm, out=out, cache=False, **options)


def test_it_holds_the_settings_and_every_row_with_its_evidence(endpoint, out):
    run(out)
    stored = load_run(out)
    assert list(stored.rows) == list(evaluate(ROWS, ["faithfulness"], "judge").rows)
    settings = stored.settings["metrics"]["faithfulness"]
    assert (settings["judge"]["model"], settings["prompts"]["verify"]) == ("judge", "2")
    assert stored.usage.requests == 6


def test_a_torn_last_line_costs_that_line_only(endpoint, out):
    whole = list(run(out).rows)
    lines = out.read_bytes().splitlines(keepends=True)
    out.write_bytes(b"".join(lines[:5]) + lines[5][:40])
    assert len(load_run(out).rows) == 4
    endpoint.calls.clear()
    assert list(run(out).rows) == whole
    assert len(endpoint.calls) == 2
    assert sum("position" in json.loads(line) for line in out.read_bytes().splitlines()) == 6


def test_resuming_scores_only_failed_and_new_rows(endpoint, out):
    endpoint.script = lambda call: "Crate 1 " in str(call.body) and said("No.")
    assert run(out).summary["faithfulness"].failed == 1
    endpoint.script, endpoint.calls = lambda call: None, []
    result = run(out, numbered_rows(7))
    assert (result.summary["faithfulness"].scored, len(result.rows), len(endpoint.calls)) == (
        7,
        7,
        2,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"rows": ROWS[::-1]},
        {"rows": ROWS[:3]},
        {"llm": "other"},
        {"metrics": ["context_precision"]},
    ],
)
def test_a_different_run_is_never_overwritten_unasked(endpoint, out, change):
    run(out)
    before = out.read_bytes()
    with pytest.raises(InputError, match="different run"):
        run(out, **change)
    assert out.read_bytes() == before
    assert len(run(out, **change, overwrite=True).rows) == len(change.get("rows", ROWS))


def test_a_file_that_is_no_run_is_left_alone(endpoint, out):
    before = write_jsonl(out, ROWS).read_bytes()
    with pytest.raises(InputError, match="no run that can be resumed"):
        run(out)
    assert out.read_bytes() == before


def test_a_run_of_format_1_opens_whole():
    path = FIXTURES / "formats" / "run-v1.jsonl"
    result = load_run(path)
    written = [json.loads(line) for line in path.read_text("utf-8").splitlines()[1:]]
    written = sorted(
        (each for each in written if "sample" in each), key=lambda each: each["position"]
    )
    for row, line in zip(result.rows, written, strict=True):
        assert row.sample.to_dict() == line["sample"]
        assert (
            json.loads(json.dumps({n: s.to_dict() for n, s in row.scores.items()}))
            == line["scores"]
        )
    assert {s.status for row in result.rows for s in row.scores.values()} == {
        "scored",
        "unscored",
        "failed",
    }


def test_a_run_of_a_later_format_is_refused(out):
    write_jsonl(out, [{"format": "rageval-run", "version": 99}])
    with pytest.raises(InputError, match="later rageval"):
        load_run(out)


@given(st.text(), st.lists(st.tuples(st.text(), st.none() | st.text(min_size=1))), st.floats(0, 1))
def test_any_text_comes_back_as_it_went_in(text, contexts, value):
    sample = Sample(text, [Context(*each) for each in contexts], text, metadata={"note": text})
    row = Row(sample, {"m": Score(value, evidence=[Evidence(text, True, span=(0, 1))])})
    with tempfile.TemporaryDirectory() as folder:
        writer = RunWriter(Path(folder) / "run.jsonl")
        writer.start(new_header({"metrics": {"m": {}}}))
        writer.add(row)
        writer.close()
        (back,) = load_run(writer.path).rows
    assert (back, back.sample.context_ids) == (row, sample.context_ids)


def test_export_has_one_flat_row_for_each_sample_in_input_order(endpoint, out, cli):
    run(out, [*ROWS, {**ROWS[0], "id": "last", "answer": "I don't know."}])
    rows = cli("export", out).rows
    assert [row["id"] for row in rows] == [*(row["id"] for row in ROWS), "last"]
    scores = {"faithfulness": 0.5, "faithfulness_soft": None, "faithfulness_status": "scored"}
    assert rows[0] == {**ROWS[0], "ground_truth": None, **scores}
    assert (rows[-1]["faithfulness"], rows[-1]["faithfulness_status"]) == (None, "unscored")


def test_exported_csv_is_marked_as_utf_8_and_runs_no_formula(endpoint, out, cli):
    run(out, [{"question": "=1+1", "answer": "@周二", "contexts": ["-x"], "+note": "\tcmd"}])
    text = cli("export", out, "--format", "csv").out
    assert text.startswith("\ufeff")
    (row,) = csv.DictReader(io.StringIO(text[1:]))
    assert (row["question"], row["answer"], row["'+note"]) == ("'=1+1", "'@周二", "'\tcmd")


@pytest.mark.parametrize("position", [10**12, -1, 1.5, "a"])
def test_a_position_that_cannot_be_true_costs_that_line_only(endpoint, out, position):
    run(out)
    out.write_text(
        out.read_text().replace('"position": 1,', f'"position": {json.dumps(position)},')
    )
    assert len(load_run(out).rows) == len(ROWS) - 1


def test_exported_csv_holds_no_control_character(endpoint, out, cli):
    run(out, [ROWS[0] | {"answer": "A\x1b[2J\x00\r\nB\tC", "note\x07": ["\x9b\u202e"]}])
    (row,) = csv.DictReader(io.StringIO(cli("export", out, "--format=csv").out, newline=""))
    assert row["answer"] == "A\\x1b[2J\\x00\nB\tC" and row["note\\x07"].isascii()
