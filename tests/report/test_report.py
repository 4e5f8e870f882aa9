"""The report, in headless Chromium."""

import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from rageval import Result, evaluate, write_report
from support import TWO_OF_THREE, numbered_rows
from support.runs import run_of

HOSTILE = '</script><img src="x" onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of some runs, and afterwards checks that it was quiet and offline."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda sent: sent.url.endswith("report.html") or problems.append(sent.url))

    def open_report(*runs):
        page.goto(write_report(*runs, out=tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert not problems


def scored(rows):
    return evaluate(rows, ["faithfulness"], "judge")


def test_samples_are_filtered_searched_and_sorted(opened, endpoint):
    chinese = {"question": "图书馆周几闭馆？", "contexts": ["周二闭馆。"], "answer": "周二闭馆。"}
    page = opened(scored([*numbered_rows(9), chinese]))
    page.click("[data-cause=made_up]")
    expect(page.locator(".sample mark")).to_have_text([f"Crate {n} is red." for n in (0, 3, 6)])
    page.select_option("#filter", "all")
    page.select_option("#sort", "best faithfulness")
    expect(page.locator(".sample").first).to_contain_text("row-1")
    page.fill("#search", "闭馆")
    expect(page.locator("#count")).to_have_text("1 of 10 samples")


def test_the_supporting_passage_is_reached_by_keyboard(opened, endpoint):
    page = opened(scored([TWO_OF_THREE]))
    page.focus("#sort")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".claim")).to_have_count(3)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".context mark.found")).to_contain_text("The ferry leaves at six.")


def test_html_anywhere_shows_as_text(opened, endpoint):
    row = dict.fromkeys(("id", "question", "answer", "ground_truth", "team"), HOSTILE)
    rows = [row | {"contexts": [HOSTILE], HOSTILE: HOSTILE + str(n % 2)} for n in range(4)]
    page = opened({HOSTILE: (result := scored(rows)), f"{HOSTILE} 2": result})
    page.locator(".sample summary").first.click()
    expect(page.locator(".context")).to_have_text(HOSTILE)
    expect(page.locator(".answer").first).to_have_text(HOSTILE)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert "<img" not in result._repr_html_() + result.table(HOSTILE).__html__()


def test_ten_thousand_rows_are_drawn_a_page_at_a_time(opened):
    page = opened(run_of(m=[n / 10_000 for n in range(10_000)]))
    expect(page.locator(".sample")).to_have_count(50)
    page.click("#next")
    expect(page.locator(".sample").first).to_contain_text("Question 50?")
    page.fill("#search", "9876?")
    expect(page.locator("#count")).to_have_text("1 of 10000 samples")


def test_a_comparison_shows_verdicts_and_what_moved(opened):
    page = opened({"old": run_of(m=[1] * 30), "new": run_of(m=[0.7] * 29 + [0])})
    expect(page.locator(".verdict")).to_have_text("worse")
    page.select_option("#sort", "drop m")
    expect(page.locator(".sample").first).to_contain_text("(-1.00)")


def test_an_online_run_shows_scores_over_time_in_light_and_dark(opened):
    batch, start = run_of(m=[1] * 50 + [0] * 50), datetime(2026, 3, 1, tzinfo=UTC)
    rows = [replace(row, time=start + timedelta(hours=n)) for n, row in enumerate(batch.rows)]
    page = opened(Result(rows, {**batch.settings, "kind": "online"}))
    expect(page.locator(".timeline")).to_contain_text("03-01")
    colour = "getComputedStyle(document.body).color"
    light = page.evaluate(colour)
    page.click("#theme")
    assert page.evaluate(colour) != light


def test_the_command_writes_it_and_never_over_a_run(cli, tmp_path):
    run_of(m=[None, "broken"], out=(run := tmp_path / "run.jsonl"))
    assert cli("report", run, "--out", tmp_path / "new" / "r.html").status == 0
    assert "1 failed" in (tmp_path / "new" / "r.html").read_text("utf-8")
    assert cli("report", run, "--out", run).status == 2
