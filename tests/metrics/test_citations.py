import pytest

from rageval import Context
from rageval.metrics import CitationAccuracy

CONTEXTS = [
    Context("The ferry leaves at six.", "docs/timetable.pdf"),
    Context("Bicycles travel free.", "https://ferry.example/fares"),
    Context("Source: crew.docx\nThe captain is Ada.", "chunk-77"),
]


@pytest.mark.parametrize(
    ("claim", "right", "wrong"),
    [
        ("The ferry leaves at six", "[1]", "[2]"),
        ("The ferry leaves at six", "[doc1]", "[doc9]"),
        ("The ferry leaves at six", "[ID:0]", "[ID:1]"),
        ("The ferry leaves at six", "##0$$", "##2$$"),
        ("The ferry leaves at six", "【4:0†source】", "【4:1†source】"),
        ("The ferry leaves at six", "【4:2†timetable.pdf】", "【4:0†crew.docx】"),
        ("The ferry leaves at six", "[timetable.pdf#page=4]", "[menu.pdf#page=4]"),
        ("The ferry leaves at six", "[^1]", "[^2]"),
        ("The ferry leaves at six", "[^a].\n\n[^a]: timetable.pdf", "[^1].\n\n[^1]: crew.docx"),
        ("Bicycles travel free", "([fares](https://ferry.example/fares#bikes))", "[chunk-77]"),
        ("Bicycles travel free", "[1].\n\nSources:\n[1] https://ferry.example/fares", "[1]"),
        ("The captain is Ada", "(Source: crew.docx, p. 2)", "(Source: timetable.pdf)"),
        ("The captain is Ada", "[1].\n\nSources: [1] crew.docx, [2] x.pdf", "[1]"),
        ("The ferry leaves at six", "[docs/timetable.pdf]", "[old/timetable.pdf]"),
        ("The captain is Ada", "[chunk-77]", "[chunk-78]"),
    ],
)
def test_a_citation_is_followed_by_number_id_or_name(endpoint, claim, right, wrong):
    metric = CitationAccuracy(llm="judge")
    found = [metric.score(answer=f"{claim} {each}.", contexts=CONTEXTS) for each in (right, wrong)]
    assert found == [1, 0]


def test_a_name_cannot_be_wrong_where_the_contexts_have_none(endpoint):
    found = CitationAccuracy(llm="judge").score(
        answer="The ferry leaves at six [timetable.pdf].", contexts=["The ferry leaves at six."]
    )
    assert found.status == "unscored"
    assert "no ids or names" in found.reason
