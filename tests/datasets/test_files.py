import csv
import io
import json

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from llama_index.core.schema import NodeWithScore, TextNode

from rageval import InputError, evaluate
from rageval.datasets.dataset import Dataset, sources_of
from rageval.runs.highlight import printable
from support import FIXTURES, write_jsonl

FOLDER = FIXTURES / "datasets"
EXPECTED = [
    {"ground_truth" if key == "reference" else key: value for key, value in row.items()}
    for row in json.loads((FOLDER / "expected.json").read_text("utf-8"))
]
FIELDS = list(EXPECTED[0])
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip)


def read(source, **options):
    samples = Dataset(sources_of(source, **options))
    return [{name: sample.to_dict()[name] for name in FIELDS} for sample in samples]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.*")), ids=lambda path: path.name)
def test_each_tools_file_gives_the_same_samples(cli, path):
    assert [{name: row[name] for name in FIELDS} for row in cli("samples", path).rows] == EXPECTED


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unequal_columns.json", ["'answer' has 2 values", "have 3"]),
        ("gbk_no_encoding.csv", ["not UTF-8", "--encoding"]),
        ("missing_contexts_column.csv", ["columns are", "'retrieved_contexts'"]),
        ("two_answer_columns.jsonl", ["'answer' and 'response'", "--column"]),
        ("list_cell_cut_off.csv", ["sample 2", "never closes"]),
        ("pipe_joined_with_table.csv", ["sample 1", "Markdown table", "JSON"]),
    ],
)
def test_a_file_that_could_be_misread_is_refused(cli, endpoint, name, words):
    ran = cli("score", FOLDER / "refused" / name, "--metrics", "faithfulness", "--llm", "m")
    assert (ran.status, endpoint.calls) == (2, [])
    assert all(word in ran.err for word in words), ran.err


def test_a_named_encoding_is_used():
    assert read(FOLDER / "refused" / "gbk_no_encoding.csv", encoding="gbk") == EXPECTED


def as_arrays(frame):
    return frame.assign(contexts=frame["contexts"].map(np.array))


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "numpy.csv": lambda frame, path: as_arrays(frame).to_csv(path, sep=";"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, startrow=2),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "hf.csv": lambda frame, path: datasets.Dataset.from_pandas(frame).to_csv(path),
    "hf.jsonl": lambda frame, path: datasets.Dataset.from_pandas(frame).to_json(path),
    **{
        f"{orient}.json": lambda frame, path, orient=orient: frame.to_json(path, orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_pandas_and_datasets_write_is_read(tmp_path, name):
    WRITERS[name](pd.DataFrame(EXPECTED), tmp_path / name)
    assert read(tmp_path / name) == EXPECTED


@given(st.lists(TEXTS, max_size=5), st.sampled_from([repr, json.dumps, lambda c: str(np.array(c))]))
def test_a_printed_list_gives_its_contexts_back(contexts, printed):
    assert read([{"contexts": printed(contexts)}])[0]["contexts"] == contexts


@pytest.mark.parametrize(
    "wrap",
    [
        Document,
        lambda text: Document(text).model_dump(),
        lambda text: TextNode(text=text),
        lambda text: NodeWithScore(node=TextNode(text=text)),
        lambda text: NodeWithScore(node=TextNode(text=text)).to_dict(),
    ],
)
def test_documents_nodes_and_their_dicts_are_contexts(wrap):
    assert read([{**r, "contexts": list(map(wrap, r["contexts"]))} for r in EXPECTED]) == EXPECTED


@given(st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.booleans())
def test_the_spelling_of_a_csv_makes_no_difference(tmp_path, separator, end, titled, shouting):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end, quoting=1)
    writer.writerows([["Review, March"], []] * titled)
    writer.writerow(f" {n.upper().replace('_', ' ')} " if shouting else n for n in FIELDS)
    for row in EXPECTED:
        writer.writerows([row.values(), [""] * 4])
    (path := tmp_path / "data.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
    assert read(path) == EXPECTED


def test_text_stays_text_and_other_columns_become_metadata(tmp_path):
    (path := tmp_path / "a.csv").write_text('id,question,answer,Team\n007,NA,"1,5",null\n')
    (sample,) = Dataset(sources_of(path))
    assert (sample.id, sample.question, sample.answer) == ("007", "NA", "1,5")
    assert sample.metadata == {"Team": "null"}


def test_a_spreadsheets_cell_is_read_as_it_is_shown(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["question", "answer"], ["Share?", 0.15], ["Agent?", 7], ["Year?", 1871]):
        sheet.append(row)
    sheet["B2"].number_format, sheet["B3"].number_format = "0%", "000"
    book.save(path := tmp_path / "a.xlsx")
    assert [row["answer"] for row in read(path)] == ["15%", "007", "1871"]


@given(
    st.lists(
        TEXTS | st.sampled_from(["=1+1", "'=A1", "-5", "@x", "\t=2", "中文", "a\x9b"]), min_size=3
    )
)
def test_an_exported_csv_runs_no_formula_and_reads_back_the_same(cli, tmp_path, texts):
    rows = [{"question": texts[0], "answer": texts[1], "ground_truth": texts[2], "contexts": texts}]
    evaluate(rows, ["refusal_rate"], out=(run := tmp_path / "run.jsonl"), overwrite=True)
    exported = cli("export", run, "--format", "csv").out
    assert exported.startswith("\ufeff")
    cells = [cell for line in csv.reader(io.StringIO(exported, newline="")) for cell in line]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    (path := tmp_path / "out.csv").write_bytes(exported.encode())
    # Control characters come back spelled out, but for those inside JSON.
    shown = {k: printable(v.replace("\r\n", "\n")) for k, v in rows[0].items() if k != "contexts"}
    assert read(path) == read([rows[0] | shown])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"contexts": ["a"] * 2001}, "limit of 2,000"),
        ({"answer": "a" * 200_001}, "limit of 200,000"),
        ({"contexts": ["a" * 2_600_000] * 2}, "limit of 5,000,000"),
        ({"extra": json.loads("[" * 40 + "]" * 40)}, "nested"),
    ],
    ids=["contexts", "answer", "whole", "nesting"],
)
def test_a_sample_past_a_limit_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(write_jsonl(tmp_path / "a.jsonl", [EXPECTED[0] | change]))


def test_bottomless_json_is_refused(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"question": ' + "[" * 200_000)
    with pytest.raises(InputError):
        read(path)
