import os

import pytest

from rageval import InputError, evaluate
from support import FIXTURES, TWO_OF_THREE, numbered_rows, write_jsonl
from support.endpoint import said


@pytest.fixture
def data(tmp_path):
    rows = [TWO_OF_THREE, *numbered_rows(2), {**TWO_OF_THREE, "answer": "I don't know."}]
    return write_jsonl(tmp_path / "data.jsonl", rows)


def test_the_summary_has_means_counts_and_the_worst_answers_marked(endpoint, cli, data):
    ran = cli("score", data, "--metrics", "faithfulness", "--llm", "judge")
    assert ran.status == 0
    line = next(line for line in ran.out.splitlines() if line.startswith("faithfulness"))
    assert (line.split()[1], line.split()[-3:]) == ("0.722", ["3", "1", "0"])
    assert "1 unscored: the answer makes no claim" in ran.out
    assert ran.out.index("[[Crate 0 is red.]]") < ran.out.index(
        "six. [[The ferry has a cafe.]] Bicycles"
    )
    assert "4/4" in ran.err


def test_an_answer_cannot_command_the_terminal(endpoint, cli, tmp_path):
    row = {**TWO_OF_THREE, "question": "\x1b]0;title\x07", "answer": "Red \x1b[2J\u202e ships."}
    ran = cli(
        "score", write_jsonl(tmp_path / "d.jsonl", [row]), "--metrics=faithfulness", "--llm=j"
    )
    assert r"\x1b[2J" in ran.out
    assert not set(ran.out) & set("\x1b\x07\u202e")


def test_samples_prints_what_would_be_scored_from_data_and_traces_alike(cli, data):
    traces = FIXTURES / "traces" / "openinference"
    ran = cli("samples", data, traces / "lc_lcel.otlp.pb", traces / "lc_lcel_failed.otlp.jsonl")
    assert ran.rows[0] == TWO_OF_THREE
    assert [row["answer"] for row in ran.rows[4:]] == ["It was completed in 1871."]
    assert "skipped trace" in ran.err and "failed" in ran.err


def test_a_trace_file_is_scored(endpoint, cli):
    ran = cli(
        "score", FIXTURES / "traces/otel_genai/lc_lcel.otlp.jsonl", "--llm=j", "--embeddings=e"
    )
    assert ran.status == 0
    assert "context_precision: 1 unscored: the contexts survive only joined" in ran.out


def test_extract_names_a_function_in_the_current_folder(cli, tmp_path, monkeypatch):
    (tmp_path / "my_extract.py").write_text("def shout(request): return {'answer': 'YES'}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    ran = cli(
        "samples", FIXTURES / "traces/openinference/lc_lcel.otlp.pb", "--extract=my_extract:shout"
    )
    assert ran.rows[0]["answer"] == "YES"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metrics", "truthiness"], "There is no metric 'truthiness'"),
        (["--column", "answer=reply"], "names 'reply', but the columns are"),
        (["--column", "answer"], "NAME=VALUE"),
        (["--base-url", "localhost:1"], "must look like"),
        (["--price", "cheap"], "two numbers"),
        (["--max-tokens", "-1"], "0 or more"),
        (["--extract", "nowhere:f"], "cannot be imported"),
    ],
)
def test_a_bad_flag_gets_one_message_and_exit_2(endpoint, cli, data, flags, message):
    ran = cli("score", data, "--llm", "judge", *flags)
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err
    assert not endpoint.calls


def test_a_broken_line_is_named_before_anything_is_scored(endpoint, cli, data):
    data.write_text(data.read_text() + '{"question": \n')
    ran = cli("score", data, "--llm", "judge")
    assert (ran.status, endpoint.calls) == (2, [])
    assert "line 5" in ran.err


@pytest.mark.parametrize("flag", ["--out", "--markdown"])
def test_no_output_may_be_the_data_under_any_name(endpoint, cli, data, flag):
    (link := data.with_name("link.jsonl")).symlink_to(data)
    before = data.read_bytes()
    ran = cli("score", data, "--llm=judge", flag, link, "--overwrite")
    assert ran.status == 2 and "also an input" in ran.err and "--overwrite" not in ran.err
    with pytest.raises(InputError, match="also an input"):
        evaluate(data, ["faithfulness"], "judge", out=link, overwrite=True)
    assert data.read_bytes() == before


def test_failed_scores_decide_the_exit_status(endpoint, cli, tmp_path):
    data = write_jsonl(tmp_path / "rows.jsonl", numbered_rows(3))
    command = "score", data, "--llm=judge", "--metrics=faithfulness", "--no-cache"
    endpoint.script = lambda call: said("No JSON.")
    assert cli(*command).status == 3
    endpoint.script = lambda call: said("No JSON.") if "Crate 1" in str(call.body) else None
    limits = ([], ["--max-failed=0"], ["--max-failed=0.5"])
    assert [cli(*command, *limit).status for limit in limits] == [0, 1, 0]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named_by_its_path(endpoint, cli, data):
    ran = cli("score", data, "--llm=judge", "--metrics=faithfulness", "--markdown=/dev/full")
    assert ran.status == 2 and "No space left on device: '/dev/full'" in ran.err
