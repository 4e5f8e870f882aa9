import pytest

from rageval import Evidence, evaluate
from rageval.judges import Cascade, Judge
from rageval.text.claims import split
from support import TWO_OF_THREE, numbered_rows


class Fixed(Judge):
    """Gives its probabilities in order, whatever it is asked."""

    name = "fixed"

    def __init__(self, *chances):
        self.chances = chances

    async def split(self, inquiry, text):
        return split(text)

    async def verify(self, inquiry, claims, passages):
        return [
            Evidence(c.text, p >= 0.5, span=c.span, probability=p, judge=self.name)
            for c, p in zip(claims, self.chances, strict=False)
        ]

    async def usefulness(self, inquiry, ground_truth, passages):
        return [Evidence("", p >= 0.5, probability=p, judge=self.name) for p in self.chances[:2]]

    async def relevancy(self, inquiry, answer, strictness, embedder):
        raise NotImplementedError


def verdicts(judge, metric="faithfulness"):
    score = evaluate([TWO_OF_THREE], [metric], judge).rows[0].scores[metric]
    return [(each.verdict, each.judge) for each in score.evidence]


def test_only_doubtful_claims_go_on_and_the_evidence_says_who_decided(endpoint):
    found = verdicts(Cascade("strong", Fixed(0.99, 0.6, 0.01)))
    assert found == [(True, "fixed"), (False, "LLM strong"), (False, "fixed")]
    assert [len(call.data["claims"]) for call in endpoint.calls] == [1]


def test_doubtful_contexts_go_on_and_keep_their_rank(endpoint):
    found = verdicts(Cascade("strong", Fixed(0.99, 0.6)), "context_precision")
    assert found == [(True, "fixed"), (False, "LLM strong")]


@pytest.mark.parametrize(("below", "judge"), [(0.5, "fixed"), (0.7, "LLM strong")])
def test_or_whole_samples_that_score_low(endpoint, below, judge):
    found = verdicts(Cascade("strong", Fixed(0.99, 0.6, 0.01), below=below))
    assert {each for _, each in found} == {judge}


def test_a_cheap_llm_passes_on_what_it_rejects(endpoint):
    assert [judge for _, judge in verdicts(Cascade("strong", "cheap", audit=0))] == [
        "LLM cheap",
        "LLM strong",
        "LLM cheap",
    ]


def test_a_share_of_samples_is_audited_whole_and_always_the_same_share(endpoint):
    def audited():
        rows = evaluate(numbered_rows(200), ["faithfulness"], judge).rows
        return [row for row in rows if "audit" in str(row.scores["faithfulness"].evidence)]

    judge = Cascade("strong", Fixed(0.99, 0.99), audit=0.2)
    assert 25 < len(rows := audited()) == len(endpoint.calls) < 55 and audited() == rows
    assert any(
        "overrules the first judge" in row.scores["faithfulness"].explanation for row in rows
    )


@pytest.mark.models
@pytest.mark.parametrize(
    ("context", "answer", "why"),
    [
        ("| Ticket | Price |\n|---|---|\n| Adult | $12 |", "An adult ticket is $12.", "a table"),
        ("渡轮每天六点出发。", "The ferry leaves at six every day.", "another language"),
        ("The ferry leaves at six.", "The ferry has a cafe.", "no value in particular"),
        ("The ferry leaves at six.", "The ferry leaves at six.", None),
    ],
)
def test_the_local_judge_passes_on_what_it_is_bad_at_however_sure(endpoint, context, answer, why):
    judge = Cascade("strong", uncertain=(0.5, 0.5), audit=0)
    result = evaluate([{"answer": answer, "contexts": [context]}], ["faithfulness"], judge)
    claim = result.rows[0].scores["faithfulness"].evidence[0]
    assert why in claim.reason if why else not endpoint.calls
