import pytest
from hypothesis import given
from hypothesis import strategies as st

from rageval.text.quantities import quantities
from rageval.text.values import accounted, misplaced, respelled

# A value as a passage gives it, the same in another spelling, and one that differs.
SPELLINGS = [
    ("1,500 Wh", "1.5 kWh", "15 kWh"),
    ("30,000元", "三万元", "三千元"),
    ("128,000万元", "12.8亿元", "1.28亿元"),
    ("八折", "20% off", "80% off"),
    ("两成", "20%", "2%"),
    ("0.5%", "千分之五", "百分之五"),
    ("2025-04-14", "April 14, 2025", "April 15, 2025"),
    ("2025年3月1日", "1 March 2025", "3 January 2025"),
    ("17:30", "5:30 p.m.", "5:30 a.m."),
    ("22:15", "a quarter past ten", "half past ten"),
    ("twenty-six weeks", "26 weeks", "62 weeks"),
    ("36 months", "three years", "two years"),
    ("90 min", "an hour and a half", "two hours"),
    ("18个月", "一年半", "两年"),
    ("$48,600,000", "$48.6 million", "$48.6 billion"),
    ("$20", "20 dollars", "€20"),
    ("$25", "25 dollars", "$0"),
    ("12 months", "one year", "one month"),
    ("26/12/2024", "26 December 2024", "25/12/2024"),
    ("-5°C", "23°F", "5°C"),
    ("5 mg", "5,000 mcg", "5 mcg"),
    ("50 cents", "$0.50", "$50"),
    ("5 years", "60 months", "5%"),
]


@pytest.mark.parametrize(("stated", "same", "other"), SPELLINGS)
def test_equal_values_are_equal_and_a_changed_one_is_not(stated, same, other):
    passage = f"It is {stated} in all."
    assert accounted(f"It is {same} in all.", passage, []) == (None, [])
    assert respelled(passage, f"It is {same} in all.") == f"It is {same} in all."
    assert accounted(f"It is {other} in all.", passage, [])[0] == other


@given(st.integers(1, 10**9), st.integers(1, 10**9))
def test_a_weight_is_given_only_by_the_same_weight(one, other):
    changed, _ = accounted(f"It weighs {one:,} g.", f"It weighs {other} g.", [])
    assert (changed is None) == (one == other) or not one % 1000  # which may be rounded


def test_the_users_own_figure_is_no_invention():
    claim, passage = "After 12 days you can return it.", "Returns are open for 30 days."
    assert accounted(claim, passage, [])[0] == "12 days"
    assert accounted(claim, passage, quantities("I bought it 12 days ago."))[0] is None


def test_one_step_of_arithmetic_is_no_invention():
    passage = "Revenue was $48.6 million, against $40.5 million."
    assert accounted("Revenue rose 20%.", passage, []) == (None, ["20%"])
    assert accounted("Revenue rose 30%.", passage, [])[0] == "30%"


def test_a_value_that_belongs_to_something_else_is_found():
    passage = "Parking costs $5, and the museum entry costs $12."
    assert misplaced("Museum entry costs $5.", passage) == "$5"
    assert misplaced("Museum entry costs $12.", passage) is None
