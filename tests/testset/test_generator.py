"""The generator's logic, against a scripted LLM."""

import json
import random
import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from llama_index.core import Document as LlamaDocument

from rageval import InputError, RunStoppedError, evaluate
from rageval.testset import Testset
from rageval.testset.evolutions import apportion, multi_context, reasoning, simple, unanswerable
from rageval.testset.generator import TestsetGenerator
from rageval.text.words import is_chinese
from support import FIXTURES, ROOT
from support.endpoint import error, said, written

HANDBOOK = ROOT / "examples" / "handbook"
ENGLISH = [path.read_text("utf-8") for path in sorted(HANDBOOK.iterdir())[:3]]
SHORT = "The Tarnwick ferry makes its first crossing at six in the morning."


@pytest.fixture
def generator(endpoint):
    return TestsetGenerator("writer", "critic", "embedder")


def replying(kind, reply, times=10**6):
    """A script that answers the first requests of a kind with `reply(data)`."""
    left = iter(range(times))
    return lambda call: (
        call.kind == kind and next(left, None) is not None and said(json.dumps(reply(call.data)))
    )


def test_the_size_and_proportions_are_exact_and_every_document_is_asked_about(generator):
    testset = generator.generate(HANDBOOK, 10, {simple: 0.5, reasoning: 0.3, multi_context: 0.2})
    assert Counter(row["kind"] for row in testset) == {simple: 5, reasoning: 3, multi_context: 2}
    assert not testset.reasons
    assert {s for row in testset for s in row["sources"]} == {p.name for p in HANDBOOK.iterdir()}
    for row in testset:
        assert len(row["contexts"]) == 1 + (row["kind"] == multi_context)
        assert row["reference_context_ids"] == row["sources"]
        assert is_chinese(row["question"]) == is_chinese(row["contexts"][0])


def test_each_model_does_its_own_job(generator, endpoint):
    generator.generate(ENGLISH, 3, {simple: 1, reasoning: 1, multi_context: 1})
    assert {(call.kind, call.body["model"]) for call in endpoint.calls} == {
        ("embed", "embedder"),
        ("write", "writer"),
        *((kind, "critic") for kind in ("assess", "split", "verify")),
    }
    assert sum("easy_question" in call.data for call in endpoint.of_kind("write")) == 1


@given(st.integers(1, 500), st.lists(st.integers(0, 99), min_size=3, max_size=3).filter(any))
def test_any_proportions_give_the_size_and_each_count_is_within_one(size, weights):
    shares = dict(zip((simple, reasoning, unanswerable), weights, strict=True))
    counts = apportion(size, shares)
    assert sum(counts.values()) == size
    assert all(abs(counts.get(k, 0) - size * w / sum(weights)) < 1 for k, w in shares.items())


def test_proportions_that_do_not_add_up_are_scaled_with_a_warning(generator, caplog):
    testset = generator.generate(ENGLISH, 4, {simple: 0.6, reasoning: 0.2})
    assert Counter(row["kind"] for row in testset) == {simple: 3, reasoning: 1}
    assert "add up to 0.8" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ENGLISH, 0), "test_size"),
        ((ENGLISH, 2, {"hard": 1}), "no kind of question"),
        ((ENGLISH, 2, {simple: -1}), "0 or more"),
        ((ENGLISH, 2, {simple: 0}), "Every proportion is 0"),
        (([],), "no text"),
        ((["  ", "\n"],), "no text"),
        (([3],), "int with no text"),
        (("Some text, not a path.",), "put it in a list"),
    ],
)
def test_bad_input_is_refused_before_any_request(generator, endpoint, arguments, message):
    with pytest.raises(InputError, match=message):
        generator.generate(*arguments)
    assert not endpoint.calls


def test_it_says_that_it_needs_an_llm():
    with pytest.raises(InputError, match="needs an LLM"):
        TestsetGenerator()


def test_one_short_document_gives_what_it_can_and_the_reasons(generator, endpoint):
    testset = generator.generate([SHORT], 10)
    assert [row["ground_truth"] for row in testset] == [SHORT]
    assert "repeats another question" in testset.reasons[0]
    assert "needs two related chunks" in testset.reasons[-1]
    assert len(endpoint.calls) < 20


def test_chinese_documents_get_chinese_prompts_and_english_questions_are_rejected(
    generator, endpoint
):
    endpoint.script = replying("write", lambda d: written(d) | {"question": "When is it shut?"}, 1)
    testset = generator.generate(HANDBOOK / "图书馆.md", 2, {simple: 1})
    assert [is_chinese(row["question"]) for row in testset] == [True, True]
    assert "language" in testset.rejected[0]["reason"]
    assert all("问题" in c.instructions for c in endpoint.calls if c.kind in ("write", "assess"))


@pytest.mark.parametrize(
    ("kind", "change", "reason"),
    [
        ("write", {"question": "What does the passage say of ferries?"}, '"the passage"'),
        ("write", {"question": ""}, "missing"),
        ("write", {"answer": "The moon is made of cheese."}, "does not support"),
        ("write", {"answer": "I don't know."}, "states nothing"),
        ("assess", {"clear": False}, "unclear"),
        ("assess", {"standalone": False}, "without its source"),
        ("assess", {"answered": False}, "does not answer"),
    ],
)
def test_a_faulty_draft_is_replaced(generator, endpoint, kind, change, reason):
    sound = {"reason": "", "clear": True, "standalone": True, "answered": True}
    endpoint.script = replying(kind, lambda d: (written(d) if "focus" in d else sound) | change, 1)
    testset = generator.generate(ENGLISH, 3, {simple: 1})
    assert len(testset) == 3
    assert [reason in each["reason"] for each in testset.rejected] == [True]


def test_a_question_that_one_chunk_answers_is_no_multi_context_one(generator, endpoint):
    endpoint.script = replying("write", lambda data: written(data) | {"answer": data["focus"]})
    testset = generator.generate(ENGLISH, 2, {multi_context: 1})
    assert not testset
    assert testset.reasons == [
        "0 of 2 multi_context questions: 10 rejected because one chunk alone answers it."
    ]


def test_an_unanswerable_question_is_checked_against_the_whole_corpus(generator, endpoint):
    questions = iter(["What ship lies in the museum, a whaling?", "Who owns the zeppelin?"])
    endpoint.script = replying("write", lambda data: {"question": next(questions)})
    (row,) = testset = generator.generate(
        [SHORT * 2, *ENGLISH[:1], "A whaling."], 1, {unanswerable: 1}
    )
    assert testset.rejected[0]["reason"] == "the documents do answer it"
    assert (row["question"], row["contexts"]) == ("Who owns the zeppelin?", [])


@pytest.mark.parametrize("document", ["ferry.md", "图书馆.md"])
def test_the_ground_truth_of_an_unanswerable_question_lowers_no_mean(generator, document):
    (row,) = generator.generate(HANDBOOK / document, 1, {unanswerable: 1})
    asked = {**row, "contexts": ["Anything."], "context_ids": ["a"], "answer": "I don't know."}
    result = evaluate([asked], ["context_recall", "mrr", "refusal_rate"], "judge")
    assert result == {"context_recall": None, "mrr": None, "refusal_rate": 1}


def test_a_model_that_only_talks_nonsense_ends_with_a_reason(generator, endpoint):
    endpoint.script = lambda call: said(f"La la {len(endpoint.calls)}")
    testset = generator.generate(ENGLISH, 2, {simple: 1})
    assert "10 rejected because a request failed" in testset.reasons[0]


def test_the_seed_decides_and_timing_does_not(generator, endpoint):
    endpoint.script = lambda call: time.sleep(random.random() / 50)
    first, again, other = (generator.generate(ENGLISH, 6, seed=s, cache=False) for s in (1, 1, 2))
    assert first.rows == again.rows != other.rows


def test_a_stopped_run_keeps_its_rows_and_resumes_without_paying_twice(generator, endpoint):
    whole = generator.generate(ENGLISH, 6, cache=False)
    needed, endpoint.calls = len(endpoint.calls), []
    with pytest.raises(RunStoppedError, match="budget") as stopped:
        generator.generate(ENGLISH, 6, max_tokens=2000, max_workers=1)
    part = stopped.value.result
    assert part.rows == whole.rows[: len(part)] and "stopped early" in part.reasons[-1]
    assert generator.generate(ENGLISH, 6).rows == whole.rows
    assert len(endpoint.calls) <= needed


def test_a_wrong_key_stops_it_at_once(generator, endpoint):
    endpoint.script = lambda call: error(401, "no")
    with pytest.raises(RunStoppedError, match="API key"):
        generator.generate(ENGLISH, 6, {simple: 1})
    assert len(endpoint.calls) == 1


def test_framework_documents_and_models_are_taken(endpoint):
    embeddings = OpenAIEmbeddings(check_embedding_ctx_length=False)
    generator = TestsetGenerator.with_openai(
        ChatOpenAI(model="a"), ChatOpenAI(model="b"), embeddings
    )
    ours = [Document(text, metadata={"source": f"{n}.md"}) for n, text in enumerate(ENGLISH)]
    theirs = [LlamaDocument(text=text, id_=f"doc{n}") for n, text in enumerate(ENGLISH)]
    one = generator.generate_with_langchain_docs(ours, test_size=5)
    other = generator.generate_with_llamaindex_docs(theirs, test_size=5)
    assert list(one.to_pandas()["question"]) == list(other.to_dataset()["question"])
    assert {i for row in other for i in row["reference_context_ids"]} == {"doc0", "doc1", "doc2"}


def test_a_saved_test_set_opens_whole(generator, tmp_path, cli):
    testset = generator.generate(HANDBOOK, 8, {simple: 2, multi_context: 1, unanswerable: 1})
    testset.save(path := tmp_path / "set.jsonl")
    assert Testset.load(path).rows == testset.rows
    assert [row["contexts"] for row in cli("samples", path).rows] == [
        r["contexts"] for r in testset
    ]


def test_every_version_opens_and_a_later_one_is_refused(tmp_path):
    first, fixture = (FIXTURES / "formats" / f"testset-v{n}.jsonl" for n in (1, 2))
    for row, line in zip(Testset.load(first), first.read_text("utf-8").splitlines(), strict=True):
        stored = json.loads(line)
        assert row | {"testset_version": 1} == stored | {"reference_contexts": stored["contexts"]}
    for path in (first, fixture):
        Testset.load(path).save(again := tmp_path / "again.jsonl")
        assert again.read_bytes() == fixture.read_bytes()
    again.write_bytes(fixture.read_bytes().replace(b'_version": 2', b'_version": 3'))
    with pytest.raises(InputError, match="later rageval"):
        Testset.load(again)


def test_the_command_shows_cost_and_never_loses_an_edited_file(cli, endpoint, tmp_path):
    out = tmp_path / "set.jsonl"
    command = ("generate", HANDBOOK, "--llm", "gpt-4o-mini", "--embeddings", "e", "--size", 5)
    assert "$0.00" in cli(*command, "--distributions", "simple=1").err
    assert cli(*command, "--out", out).status == cli(*command, "--out", out).status == 0
    out.write_text(edited := out.read_text("utf-8").replace("truly", "really"), "utf-8")
    assert cli(*command, "--out", out).status == 2
    assert out.read_text("utf-8") == edited
    assert cli(*command, "--out", out, "--overwrite").status == 0
    assert [row["id"] for row in cli(*command).rows] == [row["id"] for row in Testset.load(out)]


def test_the_command_names_an_empty_folder_and_a_missing_llm(cli, endpoint, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for arguments, message in (([empty, "--llm", "m"], "no text, Markdown"), ([HANDBOOK], "--llm")):
        ran = cli("generate", *arguments)
        assert ran.status == 2 and message in ran.err
