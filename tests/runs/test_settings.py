"""What makes a run the same run, and what must stay out of its file."""

import json
import re
from dataclasses import dataclass

import pytest

from rageval import InputError, RunStoppedError, compare, evaluate, load_run
from rageval._util.secrets import names_a_secret
from rageval.judges import EndpointEmbeddings, LLMJudge
from rageval.metrics import Metric, faithfulness
from rageval.online import Scorer
from rageval.testing import ScriptedJudge
from support import TWO_OF_THREE
from support.endpoint import Endpoint, error
from support.live import ask

ONE, SECRET = [TWO_OF_THREE], "plum-4711-marmalade"


class Holds(Metric):
    def __init__(self, **settings):
        vars(self).update(settings)

    def _score(self, row):
        return 1


@dataclass(frozen=True, slots=True)
class Slotted(Metric):
    keyword: str

    async def _ascore(self, row):
        return len(await row.answer_claims()) > 0


def edit_header(path, change):
    first, *rest = path.read_text().splitlines(keepends=True)
    change(header := json.loads(first))
    path.write_text("".join([json.dumps(header) + "\n", *rest]))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("keyword", "a", "b"),
        ("author", "a", "b"),
        ("grades", {"a": {"b": 1}}, {"a": {"b": 0}}),
        ("words", {"a", "b"}, {"a"}),
        ("pattern", re.compile("a"), re.compile("b")),
        ("max_tokens", 1, 2),
        ("limit", None, 2),
        ("sort_key", "a", "b"),
        ("url", f"http://a/{SECRET}", f"http://b/{SECRET}"),
        ("traits", ["kind"], ["brief"]),
    ],
)
def test_any_setting_is_part_of_the_run(tmp_path, name, one, other):
    for _ in range(2):
        evaluate(ONE, [Holds(**{name: one})], out=(out := tmp_path / "run"))
    with pytest.raises(InputError, match=f"its {name}"):
        evaluate(ONE, [Holds(**{name: other})], out=out)
    assert SECRET not in out.read_text()


def test_so_are_a_dataclasss_fields_and_a_judge_that_was_not_declared(tmp_path):
    evaluate(ONE, [Slotted("a")], ScriptedJudge(), out=(out := tmp_path / "run"))
    for metric, judge in ((Slotted("b"), ScriptedJudge()), (Slotted("a"), ScriptedJudge(["cafe"]))):
        with pytest.raises(InputError, match="different run"):
            evaluate(ONE, [metric], judge, out=out)


def test_so_is_the_embedding_server(endpoint, tmp_path):
    evaluate(ONE, ["answer_similarity"], embeddings="e", out=(out := tmp_path / "run"))
    with Endpoint() as other, pytest.raises(InputError, match="embeddings_endpoint"):
        evaluate(
            ONE, ["answer_similarity"], None, EndpointEmbeddings("e", base_url=other.url), out=out
        )


@pytest.mark.parametrize(
    "name", "credential apiKey OPENAI_API_KEY db_password accessToken client_secret auth".split()
)
def test_a_secret_is_not_stored_at_any_depth_and_can_be_rotated(tmp_path, name):
    for value in (SECRET, "another"):
        metric = Holds(**{name: value}, options=[{name: value}])
        evaluate(ONE, [metric], out=tmp_path / "run")
    assert SECRET not in (tmp_path / "run").read_text()


def test_a_word_that_only_holds_a_secrets_name_is_none():
    assert not any(
        map(names_a_secret, "secretary tokenizer keyword author passage max_tokens".split())
    )


def test_headers_go_as_headers_and_reach_no_file_or_cache_key(endpoint, tmp_path):
    def judge(value):
        return LLMJudge("judge", parameters={"extra_headers": {"X-Team": value}, "seed": 1})

    evaluate(ONE, [faithfulness], judge(SECRET), out=tmp_path / "run")
    call = endpoint.calls[0]
    assert {k.lower(): v for k, v in call.headers.items()}["x-team"] == SECRET
    assert call.body["seed"] == 1 and SECRET not in f"{call.body}{(tmp_path / 'run').read_text()}"
    assert evaluate(ONE, [faithfulness], judge("rotated")).usage.requests == 0
    endpoint.script = lambda call: error(400, f"Bad team {SECRET}")
    with pytest.raises(RunStoppedError, match=r"Bad team \[key\]"):
        evaluate(ONE, [faithfulness], judge(SECRET), cache=False)


def live(out, metric=faithfulness):
    with Scorer([metric], "judge", out=out) as scorer:
        ask(scorer, "It is at six.")


def test_a_prompt_that_is_new_or_unused_is_no_difference(endpoint, tmp_path):
    live(out := tmp_path / "live.jsonl")
    edit_header(out, lambda h: h["metrics"]["faithfulness"]["prompts"].pop("background"))
    edit_header(out, lambda h: h["metrics"]["faithfulness"]["prompts"].update(rubric="0"))
    live(out)
    assert len(load_run(out).rows) == 2


def test_after_an_upgrade_a_scorer_starts_and_writes_beside_the_old_file(
    endpoint, tmp_path, caplog
):
    live(out := tmp_path / "live.jsonl")
    edit_header(out, lambda h: h["metrics"]["faithfulness"]["prompts"].update(verify="0"))
    live(out)
    live(out)
    (sibling,) = tmp_path.glob("live.*.jsonl")
    assert [len(load_run(each).rows) for each in (out, sibling)] == [1, 2]
    assert sibling.name in caplog.text
    with pytest.raises(InputError, match="prompts verify"):
        live(out, faithfulness.with_prompts(verify="Be strict."))


def test_what_the_first_release_never_wrote_is_no_difference(tmp_path):
    def as_it_was(header):
        del header["traits"]
        header["metrics"]["holds"] = {"class": "Holds", "limit": 1, "credential": SECRET}

    metric = Holds(keyword="a", grades={"a": 1}, limit=1, credential=SECRET)
    new = evaluate(ONE, [metric])
    evaluate(ONE, [metric], out=(out := tmp_path / "run"))
    edit_header(out, as_it_was)
    assert evaluate(ONE, [metric], out=out) == new
    assert "can move the scores" not in repr(compare(out, new))
    with pytest.raises(InputError, match="its more"):
        evaluate(ONE, [Holds(**vars(metric), more=2)], out=out)


def test_a_secret_in_the_body_is_sent_and_not_stored_even_if_an_error_quotes_it(endpoint, tmp_path):
    judge = LLMJudge("judge", parameters={"extra_body": {"gateway": {"tenant_key": SECRET}}})
    endpoint.script = lambda call: "ferry" in str(call.body) and error(400, f"Bad {SECRET}")
    result = evaluate(ONE, [faithfulness], judge, out=tmp_path / "run")
    assert endpoint.calls[0].body["gateway"] == {"tenant_key": SECRET}
    assert "Bad [key]" in result.rows[0].scores["faithfulness"].reason
    assert SECRET not in (tmp_path / "run").read_text()
