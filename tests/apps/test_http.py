"""An app that is only a URL. The replies follow Dify's and RAGFlow's source and API references."""

import json
import threading
import time

import pytest

from rageval import InputError, RunStoppedError, evaluate_app, load_run
from rageval.testing import ScriptedJudge
from support import crates, write_jsonl
from support.platforms import Server

KEY = "app-0123456789abcdef"
FOUND = ["Crate 1 holds 灯笼.", "Barrels hold tar."]
SAID = "Crate 1 holds 灯笼. It is red."
CHUNKS = [{"id": f"c{n}", "segment_id": f"c{n}", "content": text} for n, text in enumerate(FOUND)]


def stream(*events):
    """Cut at every fifth byte, so also inside a character."""
    texts = (
        e if isinstance(e, str) else f"data: {json.dumps(e, ensure_ascii=False)}" for e in events
    )
    raw = "".join(f"{each}\r\n\r\n" for each in texts).encode()
    return (raw[at : at + 5] for at in range(0, len(raw), 5))


def dify(body, *middle):
    talk = {"conversation_id": body.get("conversation_id") or f"talk about {body['query']}"}
    return stream(
        "event: ping",
        {"event": "node_finished", "data": {"outputs": {"answer": "not this"}}, **talk},
        *({"event": "message", "answer": part, **talk} for part in (SAID[:9], "", SAID[9:])),
        *middle,
        {"event": "message_end", "metadata": {"retriever_resources": CHUNKS}, **talk},
    )


def route(method, path, query, body):
    ragflow = {"answer": f"<think>Hm.</think>{SAID}", "reference": {"chunks": CHUNKS}}
    match path:
        case "/v1/chat-messages":
            return 200, dify(body)
        case "/api/v1/chat/completions":
            return 200, {"code": 0, "data": {**ragflow, "session_id": "s1"}}
        case "/api/v1/chats/desk/sessions":
            return 200, {"code": 0, "data": {"id": "s1"}}
        case "/api/v1/chats/desk/completions":
            return 200, {
                "code": 0,
                "data": ragflow if body.get("session_id") else {"answer": "Hi!"},
            }
        case "/v1/chat/completions" if body.get("stream"):
            parts = ({"choices": [{"delta": {"content": each}}]} for each in (SAID[:4], SAID[4:]))
            return 200, stream(*parts, {"choices": [], "sources": FOUND}, "data: [DONE]")
        case "/v1/chat/completions":
            return 200, {"choices": [{"message": {"content": SAID}}], "sources": FOUND}
        case "/ask":
            return 200, {"reply": {"text": query["q"], "docs": FOUND}}
    return 404, {"message": "no such page"}


@pytest.fixture
def app(tmp_path, monkeypatch):
    for name in ("DIFY_API_KEY", "RAGFLOW_API_KEY"):
        monkeypatch.setenv(name, KEY)
    with Server() as server:

        def described(text='preset = "dify"', path="/v1"):
            (file := tmp_path / "app.toml").write_text(
                f'url = "{server.url}{path}"\n{text}', "utf-8"
            )
            return file

        server.route, server.described = route, described
        yield server


def run(file, questions, **options):
    return evaluate_app(file, questions, ["faithfulness"], llm=ScriptedJudge("red"), **options)


OPENAI = 'preset = "openai"\ncontexts = "sources"\nvalues.model = "desk"\n'


@pytest.mark.parametrize(
    ("text", "path", "carried"),
    [
        ('preset = "dify"', "/v1", {"conversation_id": "talk about One?"}),
        ('preset = "dify"', "/v1/chat-messages", {"conversation_id": "talk about One?"}),
        (
            'preset = "ragflow"\nvalues.chat_id = "desk"',
            "/",
            {"session_id": "s1", "chat_id": "desk"},
        ),
        ('preset = "ragflow-0.24"\nvalues.chat_id = "desk"', "", {"session_id": "s1"}),
        (OPENAI, "/v1", {"model": "desk"}),
        (OPENAI + "body.stream = true", "/v1", {"stream": True}),
    ],
)
def test_each_preset_holds_a_conversation(app, text, path, carried):
    result = run(app.described(text, path), [["One?", "Two?"]])
    for row in result.rows:
        assert (row.sample.answer, list(row.sample.contexts)) == (SAID, FOUND)
        assert row.scores["faithfulness"] == 0.5 and row.sample.metadata["latency"] >= 0
    _, body, headers = app.calls[-1]
    assert carried.items() <= body.items()
    if "openai" in text:
        assert [each["content"] for each in body["messages"]] == ["One?", SAID, "Two?"]
    assert headers.get("Authorization") == (None if "openai" in text else f"Bearer {KEY}")


@pytest.mark.parametrize(
    "asked", ['a", "user": "b', "{{user}} ${DIFY_API_KEY}", "a&q=b #c %41\n\\1 灯"]
)
def test_a_question_stays_data(app, asked):
    run(app.described(), [asked])
    assert (app.calls[0][1]["query"], app.calls[0][1]["user"]) == (asked, "rageval")
    own = 'method = "GET"\nanswer = "reply.text"\ncontexts = "reply.docs"'
    assert run(app.described(own, "/ask?q={{question}}"), [asked]).rows[0].sample.answer == asked


def trickle(body):
    for piece in dify(body):
        time.sleep(0.05)
        yield piece


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda body: (500, {"message": f"bad {KEY}"}), "HTTP 500"),
        (lambda body: (403, {"error": "blocked by policy"}), "HTTP 403"),
        (lambda body: (200, dify(body, "event: error\ndata: gone")), "gone"),
        (lambda body: (200, dify(body, {"event": "error", "message": "no quota"})), "no quota"),
        (
            lambda body: (200, stream({"event": "message", "answer": "Cra"})),
            "before the answer was",
        ),
        (lambda body: (200, trickle(body)), "more than 1 s"),
        (lambda body: (200, {"event": "message", "text": "?"}), "no answer at"),
    ],
)
def test_a_question_that_fails_is_not_scored_and_alone_is_asked_again(app, tmp_path, fault, words):
    file, out = app.described('preset = "dify"\ntimeout = 1'), tmp_path / "run.jsonl"
    app.script = lambda path, body: body["query"] == "Two?" and fault(body)
    _, failed = run(file, ["One?", "Two?"], out=out).rows
    assert (
        words in failed.sample.metadata["problem"] and failed.scores["faithfulness"].value is None
    )
    assert KEY not in out.read_text()
    app.script = lambda path, body: None
    assert run(file, ["One?", "Two?"], out=out).summary["faithfulness"].scored == 2
    assert [body["query"] for _, body, _ in app.calls] == ["One?", "Two?", "Two?"]


def test_a_moderated_answer_replaces_what_was_streamed(app):
    app.script = lambda path, body: (200, dify(body, {"event": "message_replace", "answer": "No."}))
    assert run(app.described(), ["One?"]).rows[0].sample.answer == "No."


@pytest.mark.parametrize(
    ("path", "events"),
    [
        ("a", [{"a": "At"}, {"a": "At six"}, {"a": "At six [1]"}]),
        ("@", ["data: At six ", "data: [1]"]),
    ],
)
def test_a_stream_may_repeat_itself_or_be_plain_text(app, path, events):
    app.script = lambda *_: (200, stream(*events))
    file = app.described(f'answer = "{path}"\nheaders.X-Talk = "{{{{user}}}}"')
    assert (
        evaluate_app(file, ["One?"], ["refusal_rate"], llm=ScriptedJudge()).rows[0].sample.answer
        == "At six [1]"
    )
    assert "{" not in app.calls[0][2]["X-Talk"]


def test_another_app_does_not_resume_this_ones_run(app, tmp_path):
    run(app.described(), ["One?"], out=(out := tmp_path / "run.jsonl"))
    with pytest.raises(InputError, match="another app"):
        run(app.described(OPENAI), ["One?"], out=out)


def test_a_throttled_question_waits(app):
    app.script = lambda path, body: len(app.calls) == 1 and (429, {}, ("Retry-After", "0.1"))
    assert run(app.described(), ["One?"])["faithfulness"] == 0.5


@pytest.mark.parametrize(
    ("reply", "words"),
    [((401, {"said": KEY}), "401"), ((404, {}), "url"), ((302, {}, ("Location", "/v2")), "url")],
)
def test_what_would_fail_every_question_stops_at_the_first(app, reply, words):
    app.script = lambda path, body: reply
    with pytest.raises(RunStoppedError, match=words) as raised:
        run(app.described(), ["One?", "Two?"])
    assert len(app.calls) == 1 and KEY not in str(raised.value)


def test_an_app_that_never_sends_its_sources_does_not_score_0(app):
    ended = {"event": "message_end", "metadata": {"retriever_resources": []}}
    app.script = lambda path, body: (200, stream({"event": "message", "answer": SAID}, ended))
    with pytest.raises(InputError, match="have the app send its sources"):
        run(app.described(), ["One?"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('preset = "diffy"', "They are: dify"),
        ('preset = "dify"\nanser = "a"', "'anser'"),
        ('preset = "dify"\nheaders.X = "${UNSET}"', "UNSET"),
        ('preset = "dify"\n[headers]\nanswer = "a"', "move 'answer' above"),
        ('answer = "a["', "JMESPath"),
        ('preset = "openai"', "{{model}}"),
        ("answer = \n", "line 2"),
    ],
)
def test_a_bad_file_is_refused_before_any_request(app, text, words):
    with pytest.raises(InputError, match=words):
        run(app.described(text), ["One?"])
    assert not app.calls


def test_the_command_asks_once_scores_and_resumes(cli, app, endpoint, tmp_path):
    questions = write_jsonl(tmp_path / "set.jsonl", [{"question": f"{n}?"} for n in range(4)])
    together = threading.Barrier(2, timeout=30)
    app.script = lambda path, body: together.wait() < 0
    command = ("score", questions, "--app", app.described(), "--out", tmp_path / "run.jsonl")
    command += ("--metrics", "faithfulness", "--llm", "m", "--concurrency", 2)
    assert cli(*command, "--metrics", "context_recall").status == 2 and not app.calls
    ran = cli(*command)
    assert ran.status == cli(*command).status == 0 and "at the median" in ran.err
    assert len(app.calls) == 4 and load_run(tmp_path / "run.jsonl")["faithfulness"] == 0.5


async def _later(question):
    return SAID, FOUND


@pytest.mark.parametrize(
    "function",
    [
        _later,
        lambda question: {"result": SAID, "source_documents": crates.Shelf().invoke("1")},
        lambda question, history: {"answer": SAID if history == [] else "", "contexts": FOUND},
    ],
)
def test_a_function_is_an_app(function):
    assert run(function, ["One?"])["faithfulness"] == 0.5
