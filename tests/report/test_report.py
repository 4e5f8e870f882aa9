"""Reading the report."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from rageval import Evidence, Result, Row, Sample, Score, evaluate
from rageval.report.topics import topics_of
from rageval.testing import ScriptedJudge
from rageval.text.passages import PassageIndex
from support import TWO_OF_THREE, numbered_rows
from support.runs import run_of

HOSTILE = '</script><img src="x" onerror="document.title=1"><script>document.title=1</script>'
START = datetime(2026, 3, 1, tzinfo=UTC)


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
    for key in ("c", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".context mark.found")).to_contain_text("The ferry leaves at six.")


def test_html_anywhere_shows_as_text(opened, endpoint):
    row = dict.fromkeys(("id", "question", "answer", "ground_truth", "conversation_id"), HOSTILE)
    row |= {
        "contexts": [HOSTILE],
        "tool_calls": [{"name": HOSTILE}],
        "history": [("user", HOSTILE)],
    }
    rows = [row | {"question": f"{HOSTILE} {n}", HOSTILE: HOSTILE + str(n % 2)} for n in range(8)]
    page = opened({HOSTILE: (result := scored(rows)), f"{HOSTILE} 2": result})
    page.locator(".sample summary").first.click()
    expect(page.locator(".context")).to_have_text([HOSTILE] * 2)
    expect(page.locator(".answer").first).to_have_text(HOSTILE)
    page.fill(".label-note", HOSTILE)
    page.select_option("#where", index=1)
    for view in ("conversations", "label", "samples"):
        page.click(f"[data-view={view}]")
        expect(
            page.locator(".talk, .asked, .sample").locator("visible=true").first
        ).to_contain_text(HOSTILE)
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
    batch = run_of(m=[1] * 50 + [0] * 50)
    rows = [replace(row, time=START + timedelta(hours=n)) for n, row in enumerate(batch.rows)]
    page = opened(Result(rows, {**batch.settings, "kind": "online"}))
    expect(page.locator(".timeline text")).to_contain_text(["Mar 1", "Mar 2", "Mar 5"])
    colour = "getComputedStyle(document.body).color"
    light = page.evaluate(colour)
    page.click("#theme")
    assert page.evaluate(colour) != light


def test_the_command_writes_it_and_never_over_a_run(cli, tmp_path):
    run_of(m=[None, "broken"], out=(run := tmp_path / "run.jsonl"))
    assert cli("report", run, "--out", tmp_path / "new" / "r.html").status == 0
    assert "1 failed" in (tmp_path / "new" / "r.html").read_text("utf-8")
    assert cli("report", run, "--out", run).status == 2


def judged(rows):
    return evaluate(rows, ["faithfulness"], ScriptedJudge("red"))


def test_the_address_holds_the_view_through_a_reload_and_back(opened):
    rows = [row | {"team": "ab"[n % 2]} for n, row in enumerate(numbered_rows(12))]
    page = opened(judged(rows))
    page.select_option("#filter", "made_up")
    page.select_option("#where", label="a (6)")
    page.locator(".sample summary").last.click()
    page.reload()
    expect(page.locator(".sample small")).to_have_text(["row-0", "row-6"])
    expect(page.locator(".sample[open] small")).to_have_text("row-6")
    expect(page.locator("#filter")).to_have_value("made_up")
    for count, shown in (("2", "made_up"), ("4", "made_up"), ("12", "all")):
        page.evaluate("new Promise((done) => { onpopstate = () => done(); history.back(); })")
        expect(page.locator("#count")).to_have_text(f"{count} of 12 samples")
        expect(page.locator("#filter")).to_have_value(shown)
        expect(page.locator(".sample[open]")).to_have_count(0)


def test_an_address_of_nonsense_still_gives_a_page(opened):
    at = "#run=9&show=__proto__&sort=x&page=-4&open=a.99&view=constructor&q=%22(%5B&from=1e99"
    expect(opened(judged(numbered_rows(3)), at=at).locator("#count")).to_have_text("0 of 3 samples")


@pytest.mark.parametrize(
    ("query", "count"),
    [("row-1", 1), ("crate 2 red", 2), ('"crate 2 holds"', 1), ("“2  is red”", 1)],
)
def test_search_takes_words_a_phrase_or_an_id(opened, query, count):
    page = opened(judged(numbered_rows(22)))
    page.fill("#search", query)
    expect(page.locator("#count")).to_have_text(f"{count} of 22 samples")


def test_a_closed_row_shows_its_marks_and_a_phone_shows_the_verdict(opened):
    row = TWO_OF_THREE | {"answer": "Bicycles travel free. " * 200 + "The ferry is red."}
    page = opened({"old": judged([TWO_OF_THREE]), "new": judged([row])})
    page.set_viewport_size({"width": 360, "height": 700})
    assert len(page.locator(".answer").inner_text()) < 200
    expect(page.locator(".answer mark")).to_be_visible()
    box = page.locator(".verdict").bounding_box()
    page.click(".sample summary")
    assert box["x"] + box["width"] <= page.evaluate("document.documentElement.scrollWidth") <= 360


TABLE = "## Fares\n\n| Ticket | Price |\n|---|---|\n| Adult | 9 crowns |\n| Child | 4 crowns |"
PROSE = "# 图书馆\n\n**青禾图书馆**每周二闭馆。院子里有树。\n借书需要  读者证"
RECORDS = '[{"boat": "Orrin Star", "seats": 120}, {"boat": "Skerry Maid", "seats": 48}]'


@pytest.mark.parametrize(
    ("words", "marked", "unmarked"),
    [
        (["Child"], ["Child | 4 crowns"], "Adult"),
        (["闭馆", "读者证"], ["每周二闭馆。", "借书需要  读者证"], "院子"),
        (["Skerry"], ["Skerry Maid", "48"], "Orrin"),
        (["Adult", "闭馆"], ["Adult | 9 crowns", "每周二闭馆。"], "Child"),
    ],
)
def test_a_claim_leads_to_all_that_the_judge_quoted(opened, words, marked, unmarked):
    index = PassageIndex(contexts := [TABLE, PROSE, RECORDS])
    read = [at for at, each in enumerate(index.statements) if any(w in each.text for w in words)]
    rank = index.statements[read[0]].passage
    claim = Evidence("So.", True, span=(0, 3), passage=index.quote(read), context_index=rank)
    row = Row(Sample("Is it?", contexts, "So."), {"m": Score.share_supported([claim])})
    page = opened(Result([row], {"metrics": {"m": {}}}), at="#open=0")
    page.click(".claim .link")
    found = "\n".join(page.locator("mark.found").all_text_contents())
    assert all(each in found for each in marked) and unmarked not in found
    assert page.locator(".context").all_text_contents() == contexts


def test_a_changed_question_shows_both_versions_and_a_repeated_one_no_false_change(opened):
    twice = [TWO_OF_THREE | {"answer": each} for each in ("It is red.", "It leaves at six.")]
    before = {"question": "Dogs?", "contexts": ["Kept.", "Gone."], "answer": "Dogs are red."}
    after = {
        "question": "Dogs?",
        "contexts": ["New.", "Kept."],
        "answer": "Dogs go free. Cats are red.",
    }
    page = opened({"old": judged([*twice, before]), "new": judged([*twice[::-1], after])})
    page.click("text=See the samples that moved")
    expect(page.locator("#count")).to_have_text("1 of 3 samples")
    page.click(".sample summary")
    expect(page.locator(".version mark")).to_have_text(["Dogs are red", "Cats are red"])
    expect(page.locator("blockquote.went")).to_have_text("Gone.")
    expect(page.locator("blockquote.came")).to_have_text("New.")
    old, new = (each.bounding_box() for each in page.locator(".version").all())
    assert old["y"] == new["y"] and old["x"] + old["width"] <= new["x"]


def test_the_line_breaks_at_an_outage_and_a_point_leads_to_its_rows(opened):
    batch = run_of(m=[1] * 40 + ["down"] * 20 + [0] * 40)
    rows = [replace(row, time=START + timedelta(hours=n)) for n, row in enumerate(batch.rows)]
    page = opened(Result(rows, batch.settings))
    expect(page.locator(".timeline polyline")).to_have_count(2)
    page.locator(".period").last.click()
    expect(page.locator(".sample b")).to_have_text([f"Question {n}?" for n in range(90, 100)])
    page.click(".gap")
    expect(page.locator(".chip", has_text="m failed")).to_have_count(20)
    page.click("#conditions button")
    expect(page.locator("#count")).to_contain_text("100 of 100")


def test_a_conversation_reads_as_a_transcript(opened):
    call = {"id": "1", "function": {"name": "look_up", "arguments": json.dumps({"crate": 7})}}
    said = [
        {"role": "user", "content": "What is in crate 7?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Crate 7 holds nine brass lanterns."},
        {"role": "assistant", "content": "Crate 7 holds lanterns."},
        {"role": "user", "content": "And its colour?"},
        {"role": "assistant", "content": "Crate 7 is red."},
    ]
    page = opened(judged([{"messages": said}, *numbered_rows(2)]))
    page.select_option("#filter", "made_up")
    page.click("[data-view=conversations]")
    expect(page.locator(".talk > .said, .talk .call, .talk .answer, .talk .chip")).to_have_text(
        [
            *(said[0]["content"], 'look_up({"crate":7})', said[3]["content"], "faithfulness 1.00"),
            *(said[4]["content"], said[5]["content"], "faithfulness 0.00"),
            "The model made something up",
        ]
    )


ABROAD = [
    "Can I get a refund on an order shipped abroad?",
    "How do refunds work for international customers?",
    "I live abroad. How do I get my money back?",
    "Is a refund possible for a parcel sent overseas?",
]
OTHERS = [
    *("How do I reset my password?", "I forgot my password.", "My password is rejected."),
    *("When does the shop open?", "What are the shop's opening hours?", "Is the shop open late?"),
]


def about_topics():
    answers = ["It is red."] * 5 + ["It is so."] * 5
    return judged(
        {"question": ABROAD + OTHERS, "answer": answers, "contexts": [["It is so."]] * 10}
    )


@pytest.mark.models
def test_the_topic_that_costs_most_comes_first_and_leads_to_its_rows(opened):
    from rageval.judges import LocalEmbeddings

    LocalEmbeddings().prepare()
    page = opened(about_topics())
    expect(page.locator(".topics a")).to_contain_text(["refund", "password"])
    page.locator(".topics a").first.click()
    expect(page.locator(".sample b")).to_have_text(ABROAD)


def test_with_no_model_on_disk_topics_go_by_words(monkeypatch):
    monkeypatch.setattr("rageval.report.grouping.is_downloaded", lambda source: False)
    monkeypatch.setattr("rageval.report.grouping._MOST_READ", 9)
    (first, second), by_meaning = topics_of(about_topics())
    assert not by_meaning and "refund" in first.name and second[:3] == ("password", [4, 5, 6], 1)
