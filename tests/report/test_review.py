"""Labelling in the report, and what comes out of it."""

import json

import pytest
from playwright.sync_api import expect

from rageval import InputError, calibrate, evaluate
from rageval.testing import ScriptedJudge
from support import FIXTURES, numbered_rows

JUDGE = ScriptedJudge("red")


def judged(rows, **options):
    return evaluate(rows, ["faithfulness"], JUDGE, **options)


def downloaded(page, button, path):
    """Playwright hears of no download in Firefox, so the file is read where it is made."""
    page.evaluate(
        """() => {
          const make = URL.createObjectURL;
          URL.createObjectURL = (blob) => { window.saved = blob.text(); return make(blob); };
        }"""
    )
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as started:
            page.click(button)
        started.value.save_as(path)
    else:
        page.click(button)
        path.write_text(page.evaluate("window.saved"), "utf-8")
    return path


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_labels_by_keyboard_survive_a_reload_and_only_the_random_correct_a_mean(opened, tmp_path):
    page = opened(result := judged(numbered_rows(30)))
    press(page, "j Enter c c n t")
    page.keyboard.type("any paint? no")
    press(page, "Enter j y")
    expect(page.locator(".chip.own")).to_have_text(["Labelled wrong", "Labelled right"])
    page.click("[data-view=label]")
    expect(page.locator("#label mark, #label .chip, #label .worse")).to_have_count(0)
    asked = []
    for key in "yyynyy":
        asked.append(page.locator(".asked h3").inner_text())
        press(page, key)
    page.reload()
    picked = len({"What is in crate 0?", "What is in crate 3?"} - set(asked))
    expect(page.locator("#progress")).to_have_text(f"6 at random, {picked} picked by eye")
    assert len({*asked, page.locator(".asked h3").inner_text()}) == 7 and asked != sorted(asked)

    file = downloaded(page, "#export-labels", tmp_path / "labels.jsonl")
    first = json.loads(file.read_text("utf-8").splitlines()[0])
    assert (first["note"], first["claims"][0]["text"]) == ("any paint? no", "Crate 0 is red.")
    found = calibrate(result, file)
    assert (found.label_mean.n, found.label_mean.mean) == (6, pytest.approx(5 / 6))
    assert found.auroc.n == 6 + picked


def test_labels_move_to_another_browser_by_their_file(opened):
    page = opened(judged(numbered_rows(30)), at="#view=label")
    page.set_input_files("#label-file", FIXTURES / "formats" / "labels-v1.jsonl")
    expect(page.locator("#progress")).to_have_text("6 at random, 1 picked by eye")


def test_failing_rows_export_as_a_regression_set(opened, cli, tmp_path):
    more = {
        "ground_truth": "灯笼 🏮",
        "team": 7,
        "rubric": "Be kind. " * 99 + "Always.",
        "history": [("user", "Hi."), ("assistant", "Yes?")],
    }
    rows = [row | more | {"context_ids": ["c"]} for row in numbered_rows(9)]
    page = opened(result := judged(rows, out=(run := tmp_path / "run.jsonl")))
    again = judged(downloaded(page, "#export-failing", tmp_path / "regression.jsonl"))
    assert [row.sample for row in again.rows] == [result.rows[at].sample for at in (0, 3, 6)]
    assert cli("export", run, "--failing").rows == [row.sample.to_dict() for row in again.rows]
    press(page, "j y")
    expect(page.locator("#export-failing")).to_have_text("Export 2 failing rows")


def test_version_1_opens_and_a_later_one_is_refused(tmp_path):
    result, file = judged(numbered_rows(30)), FIXTURES / "formats" / "labels-v1.jsonl"
    found = calibrate(result, file)
    assert (found.auroc.n, found.label_mean.n) == (7, 6)
    assert "1 of the labels were picked by eye" in repr(found)
    (later := tmp_path / "later.jsonl").write_text(
        file.read_text().replace('version":1', 'version":2')
    )
    with pytest.raises(InputError, match="version 2"):
        calibrate(result, later)
    later.write_text(file.read_text().replace("at random", "by eye"))
    assert calibrate(result, later).corrected_mean is None


def exported(page, tmp_path):
    page.click("[data-view=label]")
    file = downloaded(page, "#export-labels", tmp_path / "labels.jsonl")
    return file, [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def test_a_wrong_claim_spoils_its_answer_until_either_is_taken_back(opened, tmp_path):
    page = opened(judged(numbered_rows(3)))
    press(page, "j y c n")
    expect(page.locator(".chip.own")).to_have_text("Labelled wrong")
    press(page, "n")
    expect(page.locator(".chip.own")).to_have_text("Labelled right")
    press(page, "n a y")
    assert [(each["label"], each["claims"]) for each in exported(page, tmp_path)[1]] == [(1, [])]


def test_going_back_confirms_a_label_and_an_import_overwrites_none(opened, tmp_path):
    page = opened(judged(numbered_rows(9)), at="#view=label")
    press(page, "y y")
    page.click("#back")
    press(page, "y")
    expect(page.locator("#progress")).to_have_text("2 at random, 0 picked by eye")
    file, _ = exported(page, tmp_path)
    page.click("#back")
    press(page, "n y")
    page.set_input_files("#label-file", file)
    expect(page.locator("#imported")).to_contain_text("Yours stay on 1 row")
    assert sorted(each["label"] for each in exported(page, tmp_path)[1]) == [0, 1, 1]


def test_labels_outlast_a_run_that_grows_but_are_then_no_sample_of_it(opened, tmp_path):
    rows = numbered_rows(60)
    page = opened(few := judged(rows[50:]), at="#view=label")
    press(page, "y n y y n y")
    file, _ = exported(page, tmp_path)
    assert calibrate(few, file).label_mean.n == 6
    grown = judged(rows)
    assert calibrate(grown, file).corrected_mean is None
    page.goto("about:blank")
    _, labels = exported(opened(grown), tmp_path)
    assert len(labels) == 6 and [each["picked"] for each in labels].count("at random") < 3


def test_a_rows_number_finds_it_first_and_a_placeholder_is_no_time(opened):
    never = {"id": None, "time": "0001-01-01T00:00:00+08:00"}
    page = opened(judged([row | never for row in numbered_rows(20)]), at="#q=8")
    expect(page.locator(".sample b")).to_contain_text(["crate 7?", "crate 18?", "crate 8?"])
    expect(page.locator(".timeline")).to_have_count(0)
