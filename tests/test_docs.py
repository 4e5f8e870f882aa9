"""The docs' code and the examples run as they stand, with the real local models."""

import re
import runpy
import shlex
import shutil
import sys

import pytest

from support import FIXTURES, ROOT
from support.endpoint import said

pytestmark = pytest.mark.models
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch, endpoint):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(FIXTURES / "traces", tmp_path / "tests/fixtures/traces")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])
    yield
    for name in [name for name in sys.modules if name.startswith("examples")]:
        del sys.modules[name]  # their scripted models remember their place


@each_page
def test_its_python_and_its_commands_run(page, cli):
    names = {"__name__": "page"}
    for kind, code in re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if kind == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for line in re.findall(r"^rageval (?!serve)(.*)", code.replace("\\\n", ""), re.MULTILINE):
            ran = cli(*shlex.split(line, comments=True))
            assert ran.status == (1 if "exits with 1" in line else 0), (line, ran)


@each_page
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (path := page.parent / target if target else page).exists(), target  # noqa: RUF018
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def run_example(name, capsys):
    runpy.run_path(f"examples/{name}", run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "planted"),
    [
        ("langchain_app.py", "the coffee is free"),
        ("llamaindex_app.py", "The warranty covers limescale"),
    ],
)
def test_an_app_flags_its_planted_claim_and_no_other(capsys, endpoint, name, planted):
    (flagged,) = re.findall("Not supported: (.*)", run_example(name, capsys))
    assert planted in flagged and not endpoint.calls


def test_both_agents_fail_on_what_their_inner_model_made_up(capsys, endpoint):
    lines = run_example("agents.py", capsys).splitlines()
    faults = [" 0.50 Free coffee is served on board.", " 1.00", " 1.00"]
    assert [line.partition(":")[2] for line in lines] == 2 * faults and not endpoint.calls


@pytest.mark.slow
def test_the_reranker_example_compares_its_two_retrievers(capsys, endpoint, tmp_path):
    output = run_example("reranker/run.py", capsys)
    assert re.search(r"overall .* 57 +(better|worse|unclear)", output)
    assert (tmp_path / "report.html").exists() and not endpoint.calls


def test_the_chunk_size_example_names_a_winner_or_says_that_it_is_unclear(capsys, endpoint):
    output = run_example("chunk_size.py", capsys)
    assert output.count("matched by text") == 3 and not endpoint.calls
    assert re.search(r"^(Winner|Unclear): \d+ characters", output, re.MULTILINE)


def test_documents_become_a_test_set_scores_and_a_report(capsys, endpoint, tmp_path):
    def first_fact(call):
        if call.instructions.startswith("Answer from these pages"):
            return said(re.search(r"\n\n(.*?[.。])", call.instructions)[1])
        return None

    endpoint.script = lambda call: "messages" in call.body and first_fact(call)
    output = run_example("documents_to_report.py", capsys)
    assert re.search(r"faithfulness +simple +1.000 .* 4 +0 +0", output)
    assert re.search(r"recall@2 +multi_context .* 2 +0 +0", output)
    assert len((tmp_path / "testset.jsonl").read_text("utf-8").splitlines()) == 8
    assert (tmp_path / "report.html").exists()
