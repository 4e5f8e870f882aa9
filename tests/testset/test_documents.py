import asyncio

import pytest
from fpdf import FPDF
from hypothesis import given
from hypothesis import strategies as st

from rageval import InputError
from rageval.calls.gateway import Gateway
from rageval.judges import EndpointEmbeddings, Inquiry
from rageval.testset.chunks import chunked, spread
from rageval.testset.documents import read_documents
from rageval.testset.graph import Graph


def chunks_of(documents, size=1000, encoding=None):
    return chunked(read_documents(documents, encoding), size)


def test_a_folder_gives_its_text_markdown_and_pdf_and_names_what_it_leaves(tmp_path, caplog):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text="The kettle holds two litres.")
    pdf.output(tmp_path / "a.PDF")
    for name in ("sub/b.md", ".git/c.txt", "d.docx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"\ufeffThis is {name}\r\n", "utf-8")
    assert [(each.id, each.text) for each in chunks_of(tmp_path)] == [
        ("a.PDF", "The kettle holds two litres."),
        ("sub/b.md", "This is sub/b.md"),
    ]
    assert "d.docx" in caplog.text


def test_another_encoding_must_be_named_and_a_broken_pdf_is_named(tmp_path):
    (text := tmp_path / "a.txt").write_text("图书馆每周二闭馆。", "gbk")
    with pytest.raises(InputError, match="--encoding"):
        chunks_of(text)
    assert chunks_of(text, encoding="gbk")[0].text == "图书馆每周二闭馆。"
    (broken := tmp_path / "b.pdf").write_bytes(b"%PDF-1.4 nothing")
    with pytest.raises(InputError, match=r"b\.pdf is locked or damaged"):
        chunks_of(broken)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=60), st.integers(100, 2000))
def test_chunks_keep_every_sentence_and_have_ids_of_their_own(lengths, size):
    sentences = [f"Fact{n} {'word ' * words}ends." for n, words in enumerate(lengths)]
    chunks = chunks_of([" ".join(sentences)], size)
    assert " ".join(each.text for each in chunks) == " ".join(sentences)
    assert len({each.id for each in chunks}) == len(chunks)


def test_ready_chunks_stay_whole_and_keep_their_ids():
    text = "A sentence of some length stands here. " * 100
    assert chunks_of([{"id": 7, "text": text}], None) == [("7", "7", text)]


def test_a_long_document_does_not_crowd_out_short_ones():
    fact = "Fact {} is one of those that take a good dozen words to state in full."
    long = " ".join(map(fact.format, range(200)))
    chunks = chunks_of([long, fact.format("a"), fact.format("b")], 100)
    order = spread(chunks, seed=3)
    assert sorted(order) == list(range(202))
    assert len({chunks[at].source for at in order[:3]}) == 3


def test_chunks_are_linked_by_shared_names_and_by_embeddings(endpoint):
    graph = Graph(
        chunks_of(
            [
                "The bridge was designed by Ilse Varga.",
                "Green tea needs cool water.",
                "A prize went to Ilse Varga in spring.",
                "Black tea needs boiling water and milk.",
                "A prize went to Ilse Varga in the spring.",
            ]
        )
    )
    assert (graph.links(2), graph.links(1)) == ([0], [])
    asyncio.run(graph.embed(EndpointEmbeddings("e"), Inquiry(None, Gateway()), print))
    assert graph.links(1)[0] == 3
