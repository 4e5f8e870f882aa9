import copy
import gc
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest
from langchain_classic.chains import RetrievalQA
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models.llms import LLM
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from opentelemetry import trace

from rageval import InputError, evaluate
from rageval.online import Counts, Limits
from rageval_langchain import RagEvalCallbackHandler, evaluate_chain
from support import TWO_OF_THREE, eventually
from support.corpus import CRATES, DOCUMENTS, QUESTION
from support.endpoint import judge_text
from support.langchain_parts import Model, Shelf, lcel
from support.spans import collecting

HALF_TRUE = "The Orrin tower was built in 1902. It has a lift."


@pytest.fixture
def handler():
    with RagEvalCallbackHandler(metrics=[]) as handler:
        yield handler


def skipped_once(handler, reason):
    handler.flush()
    assert (handler.results, handler.counts) == ([], Counts(seen=1, skipped=1))
    assert reason in handler.skipped[0].reason
    assert not handler._pipeline.recorder.runs


def test_a_chain_is_scored_with_the_ground_truth_from_its_metadata(endpoint):
    seen = []
    handler = RagEvalCallbackHandler(
        ["faithfulness", "context_recall"], "judge", on_result=seen.append
    )
    metadata = {"ground_truth": "Built in 1902.", "team": "b", "api_key": "hidden"}
    lcel(Model(replies=[HALF_TRUE])).invoke(
        QUESTION, {"callbacks": [handler], "metadata": metadata}
    )
    assert handler.flush()
    assert seen == handler.results
    assert seen[0].scores == {"faithfulness": 0.5, "context_recall": 1}
    assert seen[0].sample.metadata == {"team": "b", "run_id": ANY}
    assert seen[0].sample.context_ids == ("doc-49", "doc-66")


def test_a_failed_run_is_not_scored(handler):
    with pytest.raises(RuntimeError, match="down"):
        lcel(Model(replies=[RuntimeError("down")])).invoke(QUESTION, {"callbacks": [handler]})
    skipped_once(handler, "failed")


def test_an_abandoned_stream_is_not_scored(handler):
    stream = lcel(Model()).stream(QUESTION, {"callbacks": [handler]})
    next(stream)
    del stream
    gc.collect()
    skipped_once(handler, "abandoned")


def test_a_stream_that_is_never_closed_is_let_go_after_the_timeout():
    handler = RagEvalCallbackHandler(metrics=[], limits=Limits(trace_timeout=0.2))
    stream = lcel(Model()).stream(QUESTION, {"callbacks": [handler]})
    next(stream)
    eventually(lambda: handler.counts.skipped)
    assert not any(handler._pipeline.recorder.runs.values())
    list(stream)
    skipped_once(handler, "never finished")


def test_a_run_that_retrieves_nothing_is_not_scored(handler):
    (Model() | (lambda reply: reply.text)).invoke("Say hello.", {"callbacks": [handler]})
    skipped_once(handler, "no RAG request")


def test_a_handler_given_to_a_constructor_sees_too_little_and_says_what_to_do(handler):
    RetrievalQA.from_chain_type(Model(), retriever=Shelf(), callbacks=[handler]).invoke(QUESTION)
    skipped_once(handler, "config=")


def test_an_empty_retrieval_is_an_empty_list_of_contexts(handler):
    lcel(Model(), Shelf(found=[])).invoke(QUESTION, {"callbacks": [handler]})
    handler.flush()
    assert handler.results[0].sample.contexts == ()


def test_documents_cut_short_count_as_far_as_they_were_shown(handler):
    def shorten(found):
        return "\n".join(each.page_content[:33] for each in found)

    lcel(Model(), prepare=shorten).invoke(QUESTION, {"callbacks": [handler]})
    handler.flush()
    assert handler.results[0].sample.contexts == tuple(text[:33] for text in DOCUMENTS[:2])


def test_one_handler_serves_many_threads(handler):
    found = {f"What is in crate {n}?": [text] for n, text in enumerate(CRATES)}
    chain = lcel(Model(replies=[lambda question: f"Asked: {question}"]), Shelf(found=found))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda question: chain.invoke(question, {"callbacks": [handler]}), found))
    handler.flush()
    samples = [row.sample for row in handler.results]
    assert {each.question: list(each.contexts) for each in samples} == found
    assert all(each.answer == f"Asked: {each.question}" for each in samples)
    assert copy.deepcopy(handler) is handler


def test_spans_nest_under_the_current_one_and_leave_the_global_provider_alone():
    provider, exporter = collecting()
    before = trace.get_tracer_provider()
    handler = RagEvalCallbackHandler(metrics=[], sample_rate=0, tracer_provider=provider)
    with provider.get_tracer("app").start_as_current_span("POST /ask") as outer:
        lcel(Model()).invoke(QUESTION, {"callbacks": [handler]})
        assert trace.get_current_span() is outer
    *inner, root, _ = exporter.get_finished_spans()
    assert root.parent.span_id == outer.context.span_id
    assert {span.context.trace_id for span in inner} == {outer.context.trace_id}
    assert any(
        s.attributes.get("retrieval.documents.0.document.content") == DOCUMENTS[0] for s in inner
    )
    assert trace.get_tracer_provider() is before
    assert handler.counts == Counts(seen=1, not_sampled=1)


def test_the_private_provider_can_be_exported_from_and_gets_redacted_text():
    handler = RagEvalCallbackHandler(metrics=[], redact=lambda text: text.replace("Orrin", "***"))
    _, exporter = collecting(handler.tracer_provider)
    lcel(Model()).invoke(QUESTION, {"callbacks": [handler]})
    exported = "".join(span.to_json() for span in exporter.get_finished_spans())
    assert "*** tower" in exported and "Orrin" not in exported


def test_one_call_runs_a_chain_over_questions(endpoint, caplog):
    model = Model(replies=[lambda question: HALF_TRUE if "When" in question else OSError("down")])
    questions = [
        {"question": "Why?", "id": "a"},
        {"question": QUESTION, "reference": "In 1902.", "id": "b"},
    ]
    result = evaluate_chain(
        lcel(model), questions, ["faithfulness", "context_recall"], llm="judge", concurrency=2
    )
    assert dict(result) == {"faithfulness": 0.5, "context_recall": 1}
    assert [row.sample.id for row in result.rows] == ["a", "b"]
    assert "OSError: down" in result.rows[0].sample.metadata["problem"]
    assert "1 of 2 questions" in caplog.text


def test_a_chain_that_takes_a_dict_needs_to_input(endpoint):
    chain = (lambda given: given["q"]) | lcel(Model(replies=[HALF_TRUE]))
    with pytest.raises(InputError, match="the app raised TypeError"):
        evaluate_chain(chain, [QUESTION], ["faithfulness"], llm="judge")
    result = evaluate_chain(
        chain, [QUESTION], ["faithfulness"], llm="judge", to_input=lambda s: {"q": s.question}
    )
    assert result["faithfulness"] == 0.5


class PlainJudge(LLM):
    temperature: float = 0.7
    _llm_type = "scripted"

    def _call(self, prompt, stop=None, run_manager=None, **options):
        assert self.temperature == 0
        instructions, data, _ = prompt.rsplit("\n\n", 2)
        return judge_text(instructions, data)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ChatOpenAI(model="judge", temperature=0.9),
        lambda: ChatOpenAI(model="judge").with_retry(),
        lambda: Model(replies=[lambda data: judge_text("", data)]),
        PlainJudge,
    ],
)
def test_chat_models_and_plain_llms_are_judges(endpoint, make):
    model = make()
    before = getattr(model, "temperature", None)
    assert evaluate([TWO_OF_THREE], ["faithfulness"], model)["faithfulness"] == pytest.approx(2 / 3)
    assert getattr(model, "temperature", None) == before
    assert all(call.body["temperature"] == 0 for call in endpoint.calls)


def test_embedding_models_are_embedders(endpoint):
    row = {"answer": "red ship", "ground_truth": "red boat"}
    model = OpenAIEmbeddings(check_embedding_ctx_length=False)
    assert evaluate([row], ["answer_similarity"], embeddings=model)[
        "answer_similarity"
    ] == pytest.approx(0.5)
    found = evaluate([row], ["answer_similarity"], embeddings=DeterministicFakeEmbedding(size=8))
    assert found.summary["answer_similarity"].scored == 1


def test_a_judge_that_carries_the_handler_is_not_scored_in_turn():
    judge = Model(replies=[lambda data: judge_text("", data)])
    handler = RagEvalCallbackHandler(["faithfulness"], judge)
    judge.callbacks = [handler]
    lcel(Model(replies=[HALF_TRUE])).invoke(QUESTION, {"callbacks": [handler]})
    handler.flush()
    assert (handler.counts, len(judge.prompts)) == (Counts(seen=1, scored=1), 1)
