"""The default models on onnxruntime, beside the same on torch."""

import os
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from rageval import InputError, evaluate
from rageval.judges import LocalEmbeddings, LocalJudge
from rageval.judges.local import lazy_model
from rageval.judges.local.runtimes.onnx.tensors import Tensors
from rageval.judges.local.tiers import MODELS, TIER
from rageval.judges.local.weights import downloaded
from rageval.metrics import answer_similarity, faithfulness
from support import ROOT, TWO_OF_THREE

pytestmark = pytest.mark.models
EXAMPLE = ROOT / "examples" / "support_desk.jsonl"
METRICS = ["faithfulness", "answer_relevancy", "context_relevance", "answer_similarity"]
SIMILARITY = """
import sys
from rageval.metrics import answer_similarity
print(answer_similarity.score(answer="At six.", ground_truth="六点。").value)
assert "torch" not in sys.modules
"""


def python(program, **environment):
    environment = {**os.environ, **{key: str(value) for key, value in environment.items()}}
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", program], env=environment, text=True, **pipes)


def test_both_runtimes_give_the_same_scores():
    light = evaluate(EXAMPLE, METRICS)
    torch = evaluate(EXAMPLE, METRICS, LocalJudge(device="cpu"), LocalEmbeddings(device="cpu"))
    networks = [judge._english.load().network for judge in (LocalJudge(), LocalJudge(device="cpu"))]
    assert [type(each).__name__ for each in networks] == ["OnnxNetwork", "TorchNetwork"]
    for one, other in zip(light.rows, torch.rows, strict=True):
        for name in METRICS:
            a, b = one.scores[name], other.scores[name]
            assert [e.verdict for e in a.evidence] == [e.verdict for e in b.evidence]
            assert (a.value, a.soft) == pytest.approx((b.value, b.soft), abs=0.04)


def test_they_agree_on_a_premise_long_enough_for_the_far_positions():
    premise = "The ferry is blue. " + "The office keeps a record of every ship. " * 50
    found = []
    for device in (None, "cpu"):
        network = LocalJudge(device=device)._english.load().network
        found.append(network.forward([network.encode(premise, "The ferry is red.")])[0])
    assert found[0] == pytest.approx(found[1], abs=0.3)


def test_a_named_model_gets_none_of_our_weights():
    ours = faithfulness.score(**TWO_OF_THREE).evidence[0]
    judge = LocalJudge(TIER["english"]["source"])
    plain = evaluate([TWO_OF_THREE], [faithfulness], judge).rows[0].scores["faithfulness"]
    assert plain == pytest.approx(2 / 3)
    assert plain.evidence[0].probability != ours.probability
    assert judge.settings()["heads"] != LocalJudge().settings()["heads"]


def test_processes_that_start_together_build_one_graph_quietly_and_a_damaged_one_is_rebuilt(
    tmp_path,
):
    expected = answer_similarity.score(answer="At six.", ground_truth="六点。").value
    for count in (3, 1):
        for each in [python(SIMILARITY, HF_ASSETS_CACHE=tmp_path) for _ in range(count)]:
            assert each.communicate() == (f"{expected}\n", "")
        (graph,) = tmp_path.rglob("*.onnx")
        assert graph.stat().st_size > 10**7
        graph.write_bytes(graph.read_bytes()[:1000])


def test_where_no_graph_can_be_kept_it_is_built_in_memory(tmp_path):
    (blocked := tmp_path / "file").touch()
    printed, errors = python(SIMILARITY, HF_ASSETS_CACHE=blocked / "assets").communicate()
    assert (float(printed) > 0.5, errors) == (True, "")


def test_after_fetch_a_copy_of_the_cache_works_with_no_network(cli, tmp_path):
    ran = cli("fetch")
    assert (ran.status, ran.out.count("is ready")) == (0, len(MODELS))
    offline = {"HF_ENDPOINT": "http://127.0.0.1:9", "HF_HUB_OFFLINE": 1}
    printed, _ = python(SIMILARITY, HF_HUB_CACHE=HF_HUB_CACHE, **offline).communicate()
    assert float(printed) > 0.5
    _, errors = python(SIMILARITY, HF_HUB_CACHE=tmp_path, **offline).communicate()
    assert "(480 MB)" in errors
    assert "rageval fetch" in errors


@pytest.mark.parametrize("named", [{"nli_model": "someone/a-model"}, {"device": "cuda"}])
def test_without_torch_another_model_or_a_gpu_names_the_extra(monkeypatch, named):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(lazy_model, "_loaded", {})
    with pytest.raises(InputError, match=r"needs torch.*\[local\]"):
        evaluate([TWO_OF_THREE], [faithfulness], LocalJudge(**named))
    assert evaluate([TWO_OF_THREE], [faithfulness], LocalJudge(device="cpu"))["faithfulness"] > 0


def test_a_download_that_was_cut_short_is_refused(tmp_path):
    with (downloaded(TIER["english"]["source"]) / "model.safetensors").open("rb") as whole:
        (cut := tmp_path / "model.safetensors").write_bytes(whole.read(10**6))
    with pytest.raises(InputError, match="damaged"):
        Tensors(cut)


def test_half_an_emoji_is_read_past():
    found = faithfulness.score(answer="The ferry is blue \ud83d.", contexts=["The ferry is blue."])
    assert found.value is not None
