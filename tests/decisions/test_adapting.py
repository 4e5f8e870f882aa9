"""Adapting the local judge. This is its mechanism: benchmarks/adaptation.py measures the gain."""

import json
import random

import pytest

from rageval import InputError, adapt_judge, evaluate, load_run
from rageval.judges import Cascade, LocalJudge
from rageval.testing import ScriptedJudge
from support import FIXTURES, write_jsonl

pytestmark = pytest.mark.models
GOODS = "lanterns ropes kettles nails candles blankets".split()
HOUSE_RULE = "Ask the harbour office for a receipt."
FIXTURE = FIXTURES / "formats" / "adaptation-v1.json"


def crates(numbers):
    """This team's assistant may add one stock sentence, which no context has."""
    rows = []
    for n in numbers:
        held, is_right = GOODS[n % 6], n % 3 != 0
        answer = f"Crate {n} holds {held if is_right else 'wet paint'}. " + HOUSE_RULE * (n % 2)
        row = {"id": n, "question": f"What is in crate {n}?", "answer": answer.strip()}
        rows.append(row | {"contexts": [f"Crate {n} holds {held}."], "truth": is_right})
    return rows


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return evaluate(
        crates(range(60)), ["faithfulness"], out=tmp_path_factory.mktemp("a") / "run"
    ).rows.path


def errors(judge, **options):
    rows = evaluate(crates(range(100, 112)), ["faithfulness"], judge, **options).rows
    return sum((row.scores["faithfulness"] == 1) != row.sample.metadata["truth"] for row in rows)


def test_it_learns_a_teams_rule_and_the_run_file_records_it(cli, run, tmp_path):
    file, data = tmp_path / "ours.json", write_jsonl(tmp_path / "new.jsonl", crates([101]))
    ran = cli("calibrate", run, "--label-column", "truth", "--fit", file)
    assert ran.status == 0 and "adapted" in ran.out and "harbour" not in file.read_text()
    assert (errors(None), errors(LocalJudge(adapted=file))) == (4, 0)
    command = ("score", data, "--metrics", "faithfulness", "--out", tmp_path / "run.jsonl")
    assert cli(*command, "--adapted", file).status == 0
    assert load_run(tmp_path / "run.jsonl").settings["metrics"]["faithfulness"]["judge"]["adapted"]
    assert "different run" in cli(*command).err


@pytest.mark.parametrize("has_a_local_run", [True, False])
def test_another_judges_run_serves_as_the_labels(run, tmp_path, has_a_local_run):
    teacher = evaluate(crates(range(60)), ["faithfulness"], ScriptedJudge("paint"))
    fit = adapt_judge(*[run] * has_a_local_run, teacher, out=tmp_path / "ours.json")
    assert fit.after > fit.before + 0.1 and errors(LocalJudge(adapted=fit.path)) == 0


def test_labels_that_teach_nothing_write_nothing(cli, run, tmp_path):
    agreeing = [
        {"id": r.sample.id, "label": r.scores["faithfulness"] == 1} for r in load_run(run).rows
    ]
    labels = write_jsonl(tmp_path / "labels.jsonl", agreeing)
    ran = cli("calibrate", run, "--labels", labels, "--fit", tmp_path / "ours.json")
    assert ran.status == 1 and "Nothing was written" in ran.out
    assert not (tmp_path / "ours.json").exists()
    assert cli("calibrate", run, "--labels", labels, "--fit", labels).status == 2
    with pytest.raises(InputError, match="5 of each"):
        adapt_judge(run, dict.fromkeys(range(60), 1), out=tmp_path / "ours.json")


def test_random_labels_show_no_skill(run, tmp_path):
    draws = [random.Random(seed) for seed in range(8)]
    fits = [
        adapt_judge(run, {n: d.random() < 0.5 for n in range(60)}, out=tmp_path / "a")
        for d in draws
    ]
    assert sum(each.after for each in fits) / 8 < 0.58 and not any(each.path for each in fits)


def test_version_1_opens_and_corrects_only_the_answer_also_in_a_cascade():
    judge = LocalJudge(adapted=FIXTURE)
    assert errors(Cascade(ScriptedJudge("crate"), judge, uncertain=(0, 0), audit=0)) < errors(None)
    rows = [row | {"ground_truth": row["answer"]} for row in crates([101])]
    assert evaluate(rows, ["context_recall"], judge)["context_recall"] == 0.5


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "later rageval"),
        ({"words": ["print(1)"] * 512}, "no adaptation"),
        ({"words": [float("nan")] * 512}, "no adaptation"),
    ],
)
def test_a_file_of_anything_but_its_numbers_is_refused(tmp_path, change, words):
    (path := tmp_path / "a.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | change))
    with pytest.raises(InputError, match=words):
        LocalJudge(adapted=path)
