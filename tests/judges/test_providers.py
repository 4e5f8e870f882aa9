"""Providers' real errors, and the same again in words that no list has."""

import json
import re
from types import SimpleNamespace

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from llama_index.llms.openai_like import OpenAILike

from rageval import RunStoppedError, evaluate, load_run
from rageval.calls.failures import TooLongError, TransientError, classify
from rageval.judges import LLMJudge
from rageval.metrics import faithfulness
from support import FIXTURES, TWO_OF_THREE, numbered_rows, write_jsonl
from support.endpoint import Reply, error, judge_text, said

CASES = list(map(json.loads, (FIXTURES / "provider_errors.jsonl").read_bytes().splitlines()))
UNKNOWN = "Zorp glim"
pytestmark = pytest.mark.usefixtures("quick_retries")


def replies(expect, route=None):
    for case in (c for c in CASES if (c["expect"], c.get("route")) == (expect, route)):
        body = json.loads(
            re.sub(r"\$(?:limit|prompt|output|total)", "2048", json.dumps(case["body"]))
        )
        yield pytest.param(Reply(body, case["status"]), case.get("shown"), id=case["name"])
    statuses = {c["status"] for c in CASES if (c["expect"], c.get("route")) == (expect, route)}
    for status in sorted(statuses):
        yield pytest.param(error(status, UNKNOWN), UNKNOWN, id=f"unknown words, {status}")


def each(expect, route=None):
    return pytest.mark.parametrize(("reply", "shown"), list(replies(expect, route)))


def scores(rows, llm="judge", metric="faithfulness", **options):
    return [row.scores[metric] for row in evaluate(rows, [metric], llm, **options).rows]


@each("retry")
def test_a_throttled_request_is_sent_again_as_it_was(endpoint, reply, shown):
    endpoint.script = lambda call: len(endpoint.calls) in (1, 3) and reply
    assert scores(numbered_rows(3), max_workers=1) == [0.5, 1, 1]
    assert endpoint.calls[0].body == endpoint.calls[1].body and len(endpoint.calls) == 5


@each("shrink")
def test_an_overflow_is_scored_in_parts(endpoint, reply, shown, monkeypatch):
    monkeypatch.setattr("rageval.calls.gateway._TRIES_FOR", {429: 3})
    endpoint.script = lambda call: len(str(call.data)) > 3000 and reply
    contexts = ["Filler. " * 300, *TWO_OF_THREE["contexts"], "More. " * 300]
    (score,) = scores([{**TWO_OF_THREE, "contexts": contexts}])
    assert [claim.context_index for claim in score.evidence] == [1, None, 1]


@each("less_output")
def test_a_small_window_gets_a_lower_output_limit_from_then_on(endpoint, reply, shown):
    endpoint.script = lambda call: call.body.get("max_tokens", 9999) > 400 and reply
    assert scores(numbered_rows(4), is_async=False) == [0.5, 1, 1, 0.5]
    assert sum(call.body["max_tokens"] > 400 for call in endpoint.calls) == 1


@each("shrink", "embeddings")
def test_an_embedder_with_small_limits_gets_all_of_the_text(endpoint, reply, shown):
    endpoint.script = lambda call: len(" ".join(call.body["input"])) > 600 and reply
    text = " ".join(f"word{n}" for n in range(400))
    rows = [{"answer": text, "ground_truth": "word399 word0"}]
    (score,) = scores(rows, None, "answer_similarity", embeddings="embedder")
    sent = [" ".join(call.body["input"]) for call in endpoint.calls]
    assert score > 0 and set(text.split()) <= {w for s in sent if len(s) <= 600 for w in s.split()}


@each("one_sample")
def test_a_moderated_input_fails_alone_in_the_providers_words(endpoint, reply, shown):
    endpoint.script = lambda call: "Crate 0" in str(call.body) and reply
    first, *others = scores(numbered_rows(3))
    assert shown in first.reason and others == [1, 1]
    assert sum("Crate 0" in str(call.body) for call in endpoint.calls) <= 6


@each("stop")
def test_a_broken_set_up_stops_soon_in_the_providers_words(endpoint, reply, shown):
    endpoint.script = lambda call: reply
    with pytest.raises(RunStoppedError, match=shown):
        scores(numbered_rows(40))
    assert len(endpoint.calls) <= 7


@pytest.mark.parametrize("option", ["temperature", "max_tokens", "response_format", "'system'"])
def test_an_option_that_is_refused_in_unknown_words_is_found_and_no_other(endpoint, option):
    endpoint.script = lambda call: option in str(call.body) and error(400, UNKNOWN)

    def answer(call, answer=endpoint.answer):
        if len(call.body["messages"]) == 1:
            endpoint.calls.append(call)
            data = call.body["messages"][0]["content"].rpartition("\n\n")[2]
            return endpoint.script(call) or said(judge_text("", data))
        return answer(call)

    endpoint.answer = answer
    assert scores(numbered_rows(3)) == [0.5, 1, 1]
    kept = [
        n in str(endpoint.calls[-1].body) for n in ("temperature", "_tokens", "json_s", "'system'")
    ]
    assert sum(kept) == 4 - (option != "max_tokens")


def test_a_parameter_that_the_error_demands_is_set(endpoint):
    (case,) = (each for each in CASES if each["expect"] == "set_parameter")
    endpoint.script = lambda c: c.body.get("enable_thinking", True) and Reply(case["body"], 400)
    assert scores(numbered_rows(3)) == [0.5, 1, 1] and len(endpoint.calls) == 4


def test_a_server_that_ignores_the_schema_is_shown_it_from_then_on(endpoint):
    endpoint.script = lambda call: "reply_schema" not in call.data and said("They are supported.")
    assert scores(numbered_rows(3), is_async=False) == [0.5, 1, 1] and len(endpoint.calls) == 4


@pytest.mark.parametrize("completion", [20, 3020])
def test_thinking_is_billed_once_and_keeps_to_the_budget(endpoint, completion):
    def thinks(call):
        reply = said(judge_text("", call.body["messages"][-1]["content"]))
        reply.body["usage"] |= {"completion_tokens": completion, "total_tokens": 3120}
        return reply

    endpoint.script = thinks
    with pytest.raises(RunStoppedError) as stop:
        scores(numbered_rows(40), max_tokens=30_000)
    assert 20_000 < stop.value.result.usage.tokens == 3120 * len(endpoint.calls) <= 30_000


FRAMEWORKS = {
    "langchain": lambda url: ChatOpenAI(model="judge", max_retries=0).bind(seed=1),
    "llamaindex": lambda url: type("Other", (OpenAILike,), {})(
        model="judge", api_base=url, api_key="k", is_chat_model=True, max_retries=0
    ),
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_frameworks_own_errors_are_read_too(endpoint, framework):
    model, long = FRAMEWORKS[framework](endpoint.url), ["Filler. " * 300] * 2
    faults = {1: error(429, "Slow down.")}
    endpoint.script = lambda call: (
        faults.get(len(endpoint.calls)) or (len(str(call.data)) > 4500 and error(400, UNKNOWN))
    )
    row = {**TWO_OF_THREE, "contexts": [*TWO_OF_THREE["contexts"], *long]}
    assert scores([row], model) == [pytest.approx(2 / 3)]
    endpoint.script = lambda call: error(400, "Model Not Exist")
    with pytest.raises(RunStoppedError, match="Model Not Exist"):
        scores(numbered_rows(5), model)


def raised(name, message="", cause=None, **attributes):
    vars(found := type(name, (Exception,), {})(message)).update(attributes)
    found.__cause__ = cause
    return found


BOTO = {"Error": {"Message": "Too many tokens."}, "ResponseMetadata": {"HTTPStatusCode": 429}}


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (raised("ClientError", response=BOTO), TransientError),
        (raised("ChatError", "Failed.", raised("ClientError", "Busy.", code=429)), TransientError),
        (raised("ValueError", "status_code: 429 \n code: Throttling"), TransientError),
        (raised("ModelRateLimitError", "No."), TransientError),
        (raised("ContextOverflowError", "No."), TooLongError),
        (
            raised("HTTPError", response=SimpleNamespace(status_code=401, text="No.")),
            RunStoppedError,
        ),
        (raised("RuntimeError", "Failed.", ConnectionResetError()), TransientError),
    ],
)
def test_an_error_is_read_through_its_wrappers(fault, kind):
    assert type(classify(fault, "judge")) is kind


def test_a_model_that_raises_for_every_prompt_stops_the_run():
    class Broken(FakeListChatModel):
        def _call(self, *given, **named):
            raise ValueError("No credentials were found.")

    with pytest.raises(RunStoppedError, match="No credentials"):
        scores(numbered_rows(9), Broken(responses=[]))


def test_parameters_from_the_command_line_reach_the_body_and_the_run_file(endpoint, cli, tmp_path):
    given = ("seed=1", "template.enable_thinking=false", "template.mode=fast", 'stop=["x"]')
    data, out = write_jsonl(tmp_path / "rows.jsonl", numbered_rows(1)), tmp_path / "run"
    flags = [f"--parameter={each}" for each in given]
    assert (
        cli("score", data, "--llm=judge", "--metrics=faithfulness", "--out", out, *flags).status
        == 0
    )
    wanted = {"seed": 1, "template": {"enable_thinking": False, "mode": "fast"}, "stop": ["x"]}
    assert wanted.items() <= endpoint.calls[0].body.items()
    assert load_run(out).settings["metrics"]["faithfulness"]["judge"]["seed"] == 1
    assert cli("score", data, "--llm=judge", "--parameter=seed").status == 2


def test_the_address_that_other_libraries_read_is_honoured(endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_BASE", endpoint.url)
    assert (judge := LLMJudge("judge")).models()[0].address == endpoint.url
    assert scores(numbered_rows(1), judge) == [0.5]


def test_the_evidence_tells_a_contradiction_from_silence_and_names_every_passage(endpoint):
    verdicts = (([1, 2], True, False), ([], False, False), ([2], False, True))
    keys = ("passages", "supported", "contradicted")
    reply = {
        f"S{n}": [{"claim": "A claim.", "reason": "Why", **dict(zip(keys, each, strict=True))}]
        for n, each in enumerate(verdicts, 1)
    }
    endpoint.script = lambda call: said(json.dumps(reply))
    (score,) = scores([TWO_OF_THREE])
    reasons = ["Why; quotes contexts 1, 2", "not stated: Why", "contradicted: Why"]
    assert [each.reason for each in score.evidence] == reasons and score == pytest.approx(1 / 3)


@pytest.mark.parametrize("takes_schemas", [True, False])
def test_a_samples_requests_are_alike_until_the_passages_end_and_go_in_turn(
    endpoint, takes_schemas
):
    def script(call):
        if not takes_schemas and "json_schema" in str(call.body):
            return error(400, "No response_format.")
        return endpoint.closing.wait(0.2) and None

    endpoint.script = script
    evaluate([numbered_rows(1)[0], TWO_OF_THREE], [faithfulness, "context_recall"], "judge")
    first, second = (call for call in endpoint.calls if "museum" in str(call.body))
    ends = [json.dumps(each.body["messages"]).partition("a museum")[0] for each in (first, second)]
    assert ends[0] == ends[1] and second.time - first.time >= 0.2


def test_a_long_answer_keeps_its_heading_and_what_came_before_in_each_request(endpoint):
    answer = "You cannot return:\n" + "".join(f"- Item {n}\n" for n in range(30))
    (score,) = scores([{**TWO_OF_THREE, "answer": answer}])
    later = endpoint.calls[1].data
    assert len(score.evidence) == 30 and later["sentences"]["S1"] == "You cannot return: Item 15"
    assert later["said_just_before"].endswith("Item 14") and later["question"]


def test_requests_in_flight_are_sent_again_once_one_has_learnt_the_fix(endpoint, monkeypatch):
    def script(call):
        if "enable_thinking" not in call.body:
            endpoint.closing.wait(0.3)
            return error(400, "parameter.enable_thinking must be set to false")
        return None

    monkeypatch.setattr("rageval.calls.gateway._HEAD_START", 0)
    endpoint.script = script
    assert scores(numbered_rows(4)) == [0.5, 1, 1, 0.5]


@pytest.mark.parametrize(("times", "kept"), [(1, "json_schema"), (99, "json_object")])
def test_a_500_takes_an_option_away_only_if_it_comes_again(endpoint, times, kept):
    fault = error(500, "The structured output worker crashed.")
    endpoint.script = lambda c: len(endpoint.calls) <= times and "json_s" in str(c.body) and fault
    assert scores(numbered_rows(2)) == [0.5, 1]
    assert endpoint.calls[-1].body["response_format"]["type"] == kept


def test_a_model_that_rambles_inside_a_grammar_is_shown_the_form(endpoint):
    words = " ".join(f"word{chr(97 + n % 26) * (n % 7 + 1)}{chr(97 + n // 26)}" for n in range(600))
    endpoint.script = lambda c: "reply_like" not in c.data and said(f'{{"S1": ["{words}', "length")
    assert scores(numbered_rows(2), is_async=False) == [0.5, 1] and len(endpoint.calls) == 3
