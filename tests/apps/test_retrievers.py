"""Rank metrics after the documents were cut anew."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from llama_index.core import Document as Page
from llama_index.core import SummaryIndex
from llama_index.core.node_parser import SentenceSplitter

import rageval_llamaindex
from rageval import InputError, evaluate
from rageval.metrics import NDCG, HitRate, PrecisionAtK, RecallAtK
from rageval_langchain import evaluate_retriever
from support import FIXTURES, ROOT

HANDBOOK = {p.name: p.read_text("utf-8") for p in sorted((ROOT / "examples/handbook").iterdir())}
FERRY = "The ferry leaves at six from pier two. Bicycles travel free on every crossing."
MUSEUM = "The museum shows how nets were mended, and is shut on Mondays in the winter."
LIBRARY = "青禾图书馆每周二闭馆，其余时间九点开门，借书需要出示读者证。"


def returning(*documents):
    return RunnableLambda(lambda question: list(documents))


@given(st.sampled_from(sorted(HANDBOOK)), st.integers(60, 900), st.integers(0, 20))
def test_a_passage_is_found_in_any_cut_of_its_document_and_in_no_other(name, size, start):
    wanted = [HANDBOOK[name][start : start + 150]]
    for other, text in HANDBOOK.items():
        chunks = [text[at : at + size] for at in range(0, len(text), size)]
        assert HitRate().score(contexts=chunks, reference_contexts=wanted) == (other == name)


def test_pieces_of_one_passage_are_all_relevant_and_find_it_once():
    row = {"contexts": [FERRY[:40], "Pier two", FERRY[38:].upper(), LIBRARY[:20]]}
    row["reference_contexts"] = [FERRY, MUSEUM, LIBRARY]
    assert (PrecisionAtK().score(row), RecallAtK().score(row)) == (0.75, 2 / 3)


@pytest.mark.parametrize(
    ("known", "match"),
    [
        ({"reference_contexts": [FERRY], "reference_context_ids": ["guide.md#1"]}, "text"),
        ({"reference_context_ids": ["guide.md#2"]}, "id"),
        ({"reference_documents": ["ferry.md"]}, "document"),
        ({"reference_context_ids": ["ferry.md"]}, "document"),
    ],
)
def test_it_matches_by_what_the_questions_have_and_says_so(known, match):
    found = returning(
        Document(MUSEUM, id="guide.md#1", metadata={"source": "/docs/oldferry.md"}),
        Document(FERRY, id="guide.md#2", metadata={"source": "/docs/ferry.md"}),
    )
    result = evaluate_retriever(found, [{"question": "When?", **known}])
    assert dict(result) == {"hit_rate": 1, "mrr": 0.5, "recall_at_k": 1}
    assert f"matched by {match}" in result.rows[0].scores["mrr"].method
    assert f"matched by {match}" in repr(result)


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        (
            "The first ferry leaves from the north harbour at 06:40.",
            "The last ferry leaves from the north harbour at 22:10.",
        ),
        ("42", "In 1420 the bridge fell."),
    ],
)
def test_a_like_text_is_not_the_passage(wanted, found):
    scores = [
        HitRate().score(contexts=[t], reference_contexts=[wanted]) for t in (found, f"So: {wanted}")
    ]
    assert scores == [0, 1]


def test_a_large_chunk_earns_one_rank_however_many_passages_it_holds():
    wanted = [FERRY, MUSEUM, LIBRARY]
    whole, part = (
        NDCG(2).score(contexts=[" ".join(wanted[:n])], reference_contexts=wanted) for n in (3, 2)
    )
    assert (whole, round(part, 2)) == (1, 0.61)


def test_another_chunk_or_another_folder_is_no_hit():
    assert HitRate().score(context_ids=["g.md#5"], reference_context_ids=["g.md#1"]) == 0
    found = Document(FERRY, metadata={"file_path": "/d/2022/a.pdf", "file_name": "a.pdf"})
    rows = [
        {"question": "When?", "reference_documents": [f"{year}/a.pdf"]} for year in (2022, 2023)
    ]
    assert evaluate_retriever(returning(found), rows)["hit_rate"] == 0.5


def test_an_id_that_now_names_another_text_is_no_hit():
    row = {"contexts": [MUSEUM, FERRY], "context_ids": ["a#1", "a#2"]}
    row |= {"reference_contexts": [FERRY], "reference_context_ids": ["a#1"]}
    assert evaluate([row], ["mrr"])["mrr"] == 0.5


def test_ids_that_can_never_match_are_an_error_and_a_miss_is_0():
    rows = [{"question": "When?", "context_ids": ["7"], "reference_context_ids": ["3"]}]
    assert evaluate(rows, ["hit_rate"])["hit_rate"] == 0
    assert evaluate(rows * 10, [HitRate(match="id")])["hit_rate"] == 0
    for attempt in (
        lambda: evaluate(rows * 10, ["hit_rate"]),
        lambda: evaluate([{**rows[0], "context_ids": ["f" * 32]}], ["hit_rate"]),
        lambda: evaluate_retriever(returning(Document(FERRY, id="7")), rows),
        lambda: evaluate_retriever(returning(Document(FERRY)), rows),
    ):
        with pytest.raises(InputError, match="reference_contexts"):
            attempt()


@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_test_set_scores_a_llamaindex_retriever_of_another_chunk_size(version):
    pages = [Page(text=text) for text in HANDBOOK.values()]
    splitter = SentenceSplitter(chunk_size=60, chunk_overlap=0, tokenizer=list)
    everything = SummaryIndex.from_documents(pages, transformations=[splitter]).as_retriever()
    questions = FIXTURES / "formats" / f"testset-v{version}.jsonl"
    assert rageval_llamaindex.evaluate_retriever(everything, questions)["recall_at_k"] == 1


def test_a_failed_search_is_unscored_and_an_empty_one_is_0():
    search = RunnableLambda(lambda question: {"a": [Document(FERRY)], "b": []}[question])
    result = evaluate_retriever(
        search, [{"question": q, "reference_contexts": FERRY} for q in "abc"]
    )
    assert [row.scores["hit_rate"].value for row in result.rows] == [1, 0, None]
