import pytest
from hypothesis import given
from hypothesis import strategies as st

from rageval.judges.local.hypotheses import alternatives
from rageval.metrics import Faithfulness, refusal_rate
from rageval.text.claims import is_refusal, split
from rageval.text.passages import windows
from rageval.text.sentences import LONGEST, sentences

PIECES = [*"aB 1.,;:?!\n。，；是的巴黎(）[]*#-", " and ", ", but ", "It is "]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join) | st.text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Lee paid $3.50 at 9 a.m. on Monday. It rained",
            ["Dr. Lee paid $3.50 at 9 a.m. on Monday", "It rained"],
        ),
        (
            "The tower is red, and it was built in 1902.",
            ["The tower is red", "it was built in 1902"],
        ),
        ("It sells apples, pears, and plums.", ["It sells apples, pears, and plums"]),
        ("If it rains, the ferry stops.", ["If it rains, the ferry stops"]),
        ("## Steps\nDo these:\n1. Boil water.\n2. Add tea", ["Boil water", "Add tea"]),
        ("Sure! According to the context, it is red. Hope this helps!", ["it is red"]),
        ("I don't know the fare, but the ferry leaves at six.", ["the ferry leaves at six"]),
        ("如果下雨，渡轮停航；票价是九元。", ["如果下雨，渡轮停航", "票价是九元"]),
        ("至于票价，现在是九元。", ["至于票价，现在是九元"]),
        ("馆长的观点是，图书馆应当免费。", ["馆长的观点是，图书馆应当免费"]),
        ("但需要注意的是，图书馆周二闭馆。", ["但需要注意的是，图书馆周二闭馆"]),
        ("需要注意的是，图书馆周二闭馆。", ["图书馆周二闭馆"]),
        ("Run this:\n```shell\n    ferry start --now\n```", []),
        ("1871", ["1871"]),
    ],
)
def test_claims_are_clauses(text, expected):
    assert [text[slice(*claim.span)] for claim in split(text)] == expected


def test_a_clause_gets_its_subject_and_loses_its_citation():
    claims = split("The tower is red and was built in 1902 [2].")
    assert [claim.text for claim in claims] == ["The tower is red.", "The tower was built in 1902."]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("The ferry is red, while the tram is blue and is new.", "the tram is new."),
        (
            "Once it is moored, the ferry is cleaned and is fuelled.",
            "Once it is moored, the ferry is fuelled.",
        ),
        ("The ferry never stopped at Holm and was late.", "The ferry was late."),
        ("The ferry isn't painted red and is old.", "The ferry is old."),
        ("这座桥并不是木头做的，而是石头做的。", "这座桥是石头做的。"),
        ("它不是图书馆，而是博物馆。", "它是博物馆。"),
        ("法国首都是巴黎，人口约200万。", "法国首都人口约200万。"),
    ],
)
def test_a_borrowed_subject_is_the_nearest_and_leaves_its_negation_behind(text, last):
    assert split(text)[-1].text == last


@pytest.mark.parametrize(
    "text",
    ["I don’t know.", "Sorry, the passages do not mention the fare.", "抱歉，资料中没有提到票价。"],
)
def test_a_refusal_makes_no_claim(text):
    assert is_refusal(text)


@pytest.mark.parametrize("text", ["The ferry does not run on Sundays.", "他不知道密码。", "No."])
def test_a_negative_statement_is_no_refusal(text):
    assert not is_refusal(text)


@given(TEXTS)
def test_spans_of_claims_lie_in_the_text_in_order(text):
    edges = [edge for claim in split(text) for edge in claim.span]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


@given(TEXTS, st.integers(1, 40))
def test_sentences_and_windows_lose_no_letter_and_always_fit(text, times):
    text *= times
    pieces = [text[start:end] for start, end in sentences(text)]
    for parts in (pieces, windows(text, 50)):
        assert list(filter(str.isalnum, "".join(parts))) == list(filter(str.isalnum, text))
    assert all(len(piece) <= LONGEST for piece in pieces)


@pytest.mark.parametrize(
    "truth",
    [
        "120/80 mmHg",
        "120 / 80",
        "TCP/IP",
        "24/7",
        "3/4 cup",
        "12/03/2024",
        "and/or",
        "50 km/h",
        "Mon/Wed/Fri",
        "the input/output buffer",
        "The TCP/IP Stack",
        "https://a.example/b/a",
        "30元/人",
    ],
)
def test_a_slash_in_a_value_is_no_alternative(truth):
    assert alternatives(truth) == []


@pytest.mark.parametrize(
    "truth", ["eighth/the eighth season", "Oslo / Christiania", "10/ten", "Ada King/Lady Lovelace"]
)
def test_a_ground_truth_can_list_accepted_answers(truth):
    assert alternatives(truth) == [part.strip() for part in truth.split("/")]


@pytest.mark.parametrize(
    "policy",
    [
        "We cannot provide refunds after 30 days.",
        "We can't give discounts.",
        "我们无法为拆封商品退款。",
    ],
)
def test_a_policy_in_the_first_person_reaches_the_judge(endpoint, policy):
    assert Faithfulness(llm="judge").score(answer=policy, contexts=[policy]) == 1
    assert refusal_rate.score(answer=policy) == 0


def test_a_field_keeps_its_no():
    found = split("- dogs allowed: no\n- sauna: Yes\n- 是否含早餐：否")
    assert [each.text for each in found] == ["dogs is not allowed.", "It has sauna.", "不含早餐。"]
