import json

import pytest

from rageval.judges.local.hypotheses import Hypothesis
from rageval.judges.local.premises import premises
from rageval.text.facts import facts
from rageval.text.focus import Focus
from rageval.text.passages import PassageIndex, quoter
from rageval.text.told import told

TABLES = [
    "| Plan | Price | Seats |\n|---|---|---|\n| Basic | $35 | 2 |\n| Pro | $60 | 9 |",
    "Plan,Price,Seats\nBasic,$35,2\nPro,$60,9",
    "Plan\tPrice\tSeats\r\nBasic\t$35\t2\r\nPro\t$60\t9\r\n",
    "Plan,price_usd,Seats\nBasic,35,2\nPro,60,9",
    "| Feature | Basic | Pro |\n|-|-|-|\n| Price | $35 | $60 |\n| Seats | 2 | 9 |",
    "<table><tr><th>Plan</th><th>Price</th></tr><tr><td>Basic</td><td>$35</td></tr>"
    "<tr><td>Pro</td><td><b>$60</b></td></tr></table>",
    '[{"plan": "Basic", "price": "$35"}, {"plan": "Pro", "price": "$60"}]',
    "[{'plan': 'Basic', 'price': '$35', 'old': None}, {'plan': 'Pro', 'price': '$60'}]",
]
SPEAKERS = [
    "Auralis Go is a speaker. It plays for 12 hours on a charge. It weighs 480 g.",
    "Auralis Max is a speaker. It plays for 24 hours on a charge. It can charge a phone.",
]


def read(passages, claim, question=""):
    index = PassageIndex(passages)
    others = Focus(index, question).others(claim)
    return premises(index, Hypothesis(claim, claim), others)


@pytest.mark.parametrize("table", TABLES)
def test_a_cell_is_tied_to_its_row_and_column(table):
    for premise in read([table], "The Pro plan has a price of $35."):
        assert "for pro, the price is $60" in premise.text.lower()
        assert "$35" not in premise.text


CAFE = {
    "name": "Dot's",
    "hours": {"Monday": "6:30-15:0", "Sunday": "closed"},
    "features": {"outdoorSeating": False, "music": None},
    "specs": [{"name": "Seats", "value": 40}],
    "stars": 4,
    "reviews": [{"stars": 1, "text": "The soup was cold. I waited for an hour to be given it."}],
}


@pytest.mark.parametrize("printed", [json.dumps, repr])
def test_a_nested_record_is_about_the_thing_that_it_names(printed):
    assert [each.text for each in facts(f"Result: {printed(CAFE)}")][1:] == [
        "For Dot's, the hours is Monday 6:30-15:00; Sunday closed.",
        "Dot's does not have features outdoor Seating.",
        "For Dot's, the features music is unknown.",
        "For Dot's, the Seats is 40.",
        "For Dot's, the stars is 4.",
        "For Dot's, the reviews stars is 1.",
        "The soup was cold.",
        "I waited for an hour to be given it.",
    ]


def test_to_name_a_part_of_a_record_does_not_hide_the_rest():
    order = {
        "id": "A7",
        "status": "paid",
        "items": [{"name": n, "count": 1} for n in ("lamp", "rug")],
    }
    assert "status is paid" in read([json.dumps(order)], "The lamp's status is paid.")[1].text


def test_a_sentence_comes_with_its_title_and_its_subject():
    passage = "# Sights\n" + "Trams are blue. " * 20 + "The tower is old. It has 90 steps."
    assert quoter(passage)("90 steps") == "Sights. The tower has 90 steps."


def test_a_fact_about_a_like_thing_is_no_evidence():
    found = read(SPEAKERS, "It plays for 24 hours.", "Tell me about the Auralis Go.")
    assert {each.passages for each in found} == {(0,)}
    assert "12 hours" in found[0].text


def test_a_comparison_quotes_both_things():
    wide = read(SPEAKERS, "The Auralis Max plays for longer than the other.")[1]
    assert sorted(wide.passages) == [0, 1]


def test_scraps_are_not_joined_without_the_sentence_that_refutes():
    hotels = ["Harbour Hotel has no pool. Dogs are welcome.", "Alpine Lodge has a heated pool."]
    assert all("no pool" in p.text for p in read(hotels, "Harbour Hotel has a heated pool."))


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("I bought my kettle in March. Can I return it?", ["you bought your kettle in March."]),
        ("I heard you bought the kettle in March.", []),
        ("Did I buy the kettle in March?", []),
    ],
)
def test_only_what_users_say_of_their_own_case_is_taken_as_given(said, expected):
    assert told([said], "You bought the kettle in March.", "Returns are free.") == expected
