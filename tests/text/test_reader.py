import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rageval.text.claims import split, statements
from rageval.text.facts import facts
from rageval.text.quantities import quantities
from rageval.text.reader import read

PARTS = [
    *"aB 1.,:?\n|。，：是巴黎()[]*#->`✅😊",
    *("\n\n", "\r\n", "\n- ", "\n  - ", "\n1. ", "\n## ", "**", "```", "\n|---|---|\n", " | "),
    *("<think>", "</think>", "<table><tr><td>", "</td><td>", "</tr><tr><td>", "</table>"),
    *("[1]", "[^1]", "[doc1]", "##0$$", "(a.pdf)", "[b](https://c.example)", "Sources:"),
    *("It is ", " and ", "9 p.m. ", "I don't know", "The ferry leaves", "如果下雨，"),
]
ANSWERS = st.lists(st.sampled_from(PARTS), max_size=40).map("".join) | st.text()


def claims(answer, question=None):
    return [(each.text, answer[slice(*each.span)]) for each in split(answer, question)]


@given(ANSWERS)
def test_every_letter_lies_in_exactly_one_unit(text):
    owners = [0] * len(text)
    for unit in read(text).units:
        for at in range(*unit.span):
            owners[at] += 1
    assert max(owners, default=0) <= 1
    assert all(count for char, count in zip(text, owners, strict=True) if char.isalnum())


@given(ANSWERS)
def test_a_span_holds_the_words_of_its_claim(text):
    found = split(text)
    spans = sorted(each.span for each in (*found, *found.asides))
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    for claim in found:
        there = iter(text[slice(*claim.span)])
        assert all(char in there for char in getattr(claim, "own", claim.text) if char.isalnum())
    assert all(0 <= each.span[0] < each.span[1] <= len(text) for each in statements(text))


def steps(work, text):
    """Calls, counted. benchmarks/reader.py times the same, with what happens inside patterns."""
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work(text)
    finally:
        sys.setprofile(None)
    return count


@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join))
def test_the_work_is_linear_in_the_text(part):
    text = part * (1500 // len(part))
    for work in (split, facts, quantities):
        work(part)
        short, long = (steps(work, f"{text * times} {work.__name__}") for times in (1, 4))
        assert long <= 6 * short + 2000 or short < 50  # which was remembered


@pytest.mark.parametrize(
    ("answer", "last"),
    [
        ("You cannot return:\n- Hats\n- Handbags", ("You cannot return: Handbags.", "Handbags")),
        ("## Basic plan\n$5\n## Pro plan\n$20", ("Pro plan: $20.", "$20")),
        ("**Dogs**\n- Small\n  - Free", ("Dogs, Small: Free.", "Free")),
        ("禁止携带：\n1、打火机\n2、水果刀", ("禁止携带：水果刀。", "水果刀")),
        ("| Plan | SSO |\n|---|---|\n| Basic | ❌ |", ("Basic does not have SSO.", "❌")),
        (
            "| Feature | Lite | Max |\n|-|-|-|\n| Seats | 2 | 9 |",
            ("For Max, the Seats is 9.", "9"),
        ),
        (
            "The Aero is light. It lasts 11 hours.",
            ("The Aero lasts 11 hours.", "It lasts 11 hours"),
        ),
        (
            "如果您办的是年卡，可以停卡一次，不收手续费。",
            ("如果您办的是年卡，不收手续费。", "不收手续费"),
        ),
    ],
)
def test_a_claim_stands_alone_and_its_span_marks_its_own_words(answer, last):
    assert claims(answer)[-1] == last


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        ("We close at 5 p.m. Eastern on Fridays.", 1),
        ("The fee is waived (p. 7) for J. R. Okoro.", 1),
        ("The ferry is red.[^1] The tram is blue.[^2]", 2),
    ],
)
def test_a_cut_falls_only_between_sentences(answer, count):
    assert len(split(answer)) == count


@pytest.mark.parametrize(
    "marker",
    [
        *("[1]", "[doc1]", "[ID:0]", "##0$$", "【4:0†source】", "[guide.pdf#page=4]", "[^note]"),
        *("([guide](https://a.example/b))", "(Source: guide.pdf, p. 3)", "<sup>2</sup>"),
    ],
)
def test_a_citation_is_no_part_of_a_claim(marker):
    assert [each.text for each in split(f"The ferry is red {marker}.")] == ["The ferry is red."]


def test_what_is_set_aside_is_named():
    answer = (
        "<think>Perhaps it is blue.</think>According to the documents, the ferry is red [1].\n"
        "```sh\nferry --paint\n```\nSources:\n[1] fleet.pdf"
    )
    found = split(answer)
    assert [each.text for each in found] == ["the ferry is red."]
    assert {each.why for each in found.asides} >= {"reasoning", "code", "a list of sources"}


def test_a_sentence_under_a_list_of_sources_is_still_a_claim():
    assert claims("Sources:\n- fleet.pdf\n\nThe ferry is free.")[0][0] == "The ferry is free."


@pytest.mark.parametrize(
    ("answer", "fact"),
    [
        ("It is red.\n\nSource: a.pdf\n\n- Late payments cost extra", "cost extra"),
        ("[1] 《员工手册》规定年假10天。", "10天"),
        ("## Sources\n- Salmon provides 570 IU of vitamin D", "570 IU"),
        ("It is red.[^1]\n\n[^1]: Students pay only $2.", "$2"),
        ("The fee is $50 but the documents do not mention a deadline.", "$50"),
        ("Refunds take 14 days (the documents do not specify business days).", "14 days"),
        ("The valid range is [0, 100].", "[0, 100]"),
        ("It holds 10<sup>6</sup> cells.", "10^6"),
        ("| Price | $20 |\n|---|---|\n| Storage | 5 GB |", "Price, the value is $20"),
        ("## Pro costs $20\nLet me know if you need more.", "$20"),
        ("3、4月份是旺季。", "3、4月份"),
        ("It costs ~~$30~~ $20.", "It costs $20"),
    ],
)
def test_no_form_hides_a_fact(answer, fact):
    assert any(fact in each.text for each in split(answer))
