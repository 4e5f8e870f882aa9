import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from rageval import InputError, evaluate
from rageval.metrics import NoiseSensitivity, Rubric, refusal_rate
from rageval.text.entities import entities
from support import TWO_OF_THREE

IDS = st.sampled_from("abcdefghijkl")
CONTEXTS = ["The ferry leaves at six.", "Bicycles travel free.", "The harbour has a museum."]


def score(metric, **row):
    (found,) = evaluate([row], [metric], "judge").rows[0].scores.values()
    return found


@given(
    st.lists(IDS, min_size=1, unique=True),
    st.dictionaries(IDS, st.integers(1, 3), min_size=1),
    st.integers(1, 14),
)
def test_rank_metrics_agree_with_trec_eval(retrieved, grades, k):
    theirs = {
        f"hit_rate@{k}": f"success_{k}",
        f"ndcg@{k}": f"ndcg_cut_{k}",
        f"precision@{k}": f"P_{k}",
        f"recall@{k}": f"recall_{k}",
        "mrr": "recip_rank",
        "ndcg": "ndcg",
        "precision_at_k": "set_P",
        "recall_at_k": "set_recall",
    }
    ranking = {"q": {each: -float(rank) for rank, each in enumerate(retrieved)}}
    wanted = pytrec_eval.RelevanceEvaluator({"q": grades}, theirs.values()).evaluate(ranking)["q"]
    found = evaluate([{"context_ids": retrieved, "reference_context_ids": grades}], theirs)
    assert found == pytest.approx({ours: wanted[name] for ours, name in theirs.items()})


def test_an_id_that_comes_again_earns_nothing_and_a_number_matches_its_text():
    row = {"context_ids": [7, 7, 8], "reference_context_ids": ["7", "9"]}
    found = evaluate([row], ["recall_at_k", "precision@2"])
    assert found == {"recall_at_k": 0.5, "precision@2": 0.5}


def test_context_relevance_ignores_rank_and_utilisation_follows_the_answer(endpoint):
    row = {"question": "Q?", "contexts": CONTEXTS, "ground_truth": CONTEXTS[2]}
    assert score("context_relevance", **row).value == pytest.approx(1 / 3)
    assert score("context_utilisation", **row, answer=CONTEXTS[1]) == 0.5


def test_metrics_that_rest_on_judgements_already_made_cost_nothing(endpoint):
    base = ["faithfulness", "context_precision", "factual_correctness"]
    paid = evaluate([TWO_OF_THREE], base, "judge", cache=False).usage.requests
    more = [*base, "context_relevance", "noise_sensitivity", "refusal_rate"]
    assert evaluate([TWO_OF_THREE], more, "judge", cache=False).usage.requests == paid


@pytest.mark.parametrize(("mode", "share"), [("any", 2), ("relevant", 1), ("irrelevant", 1)])
def test_noise_is_what_a_context_says_and_the_ground_truth_does_not(endpoint, mode, share):
    found = score(
        NoiseSensitivity(mode=mode),
        contexts=[f"{CONTEXTS[0]} {CONTEXTS[1]}", CONTEXTS[2]],
        answer=" ".join([*CONTEXTS, "Pigs can fly."]),
        ground_truth=CONTEXTS[0],
    )
    assert found == share / 4


def test_entity_recall_finds_names_and_numbers(endpoint):
    row = {"contexts": ["Orrin lies north.", "It has 18710 people."], "ground_truth": "Orrin, 1871"}
    found = score("context_entity_recall", **row)
    assert [(each.text, each.verdict) for each in found.evidence] == [
        ("Orrin", True),
        ("1871", False),
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("The tower in Paris was built by Gustave Eiffel in 1889.", "Paris|Gustave Eiffel|1889"),
        ("Water boils sooner on a hill [2].", ""),
        ("鲁迅于1921年在北京写了《故乡》。", "故乡|鲁迅|北京|1921"),
    ],
)
def test_entities_are_found_without_a_model(text, names):
    assert "|".join(entities(text)) == names


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("The ferry leaves at six. [1] Bicycles travel free. [2]", 1),
        ("The ferry leaves at six. [2] Bicycles travel free. [2]", 0.5),
        ("Bicycles travel free. [1, 2]", 0.5),
        ("Bicycles travel free. [9]", 0),
        ("Bicycles travel free.", None),
        ("Write `a[1]` there.", None),
    ],
)
def test_a_citation_must_point_at_a_context_that_supports_it(endpoint, monkeypatch, answer, value):
    monkeypatch.setattr("support.endpoint.clauses", lambda text: [text.partition(".")[0]])
    assert score("citation_accuracy", contexts=CONTEXTS, answer=answer).value == value


@pytest.mark.parametrize(
    ("question", "answer", "refuses"),
    [
        (None, "I don't know.", 1),
        (
            "What is the fare?",
            "Sorry, the context does not mention the fare. The ferry leaves at six.",
            1,
        ),
        (None, "抱歉，根据提供的资料无法回答这个问题。", 1),
        (
            "When does it leave, and what is the fare?",
            "The ferry leaves at six. I don't know the fare.",
            0,
        ),
        (None, "Dogs cannot travel.", 0),
    ],
)
@pytest.mark.models
def test_a_refusal_gives_nothing_of_what_was_asked(question, answer, refuses):
    assert refusal_rate.score(question=question, answer=answer) == refuses


def test_a_rubric_is_one_line_and_needs_an_llm(endpoint):
    polite = Rubric("The answer is polite.", name="polite", sees=["question", "answer"])
    rows = [TWO_OF_THREE | {"answer": answer} for answer in ("Sit, please.", "Sit.")]
    assert evaluate(rows, [polite], "judge") == {"polite": 0.5}
    assert "The answer is polite." in endpoint.calls[0].instructions
    assert endpoint.calls[0].data.keys() == {"question", "answer"}
    with pytest.raises(InputError, match="needs an LLM"):
        evaluate(rows, [polite])
