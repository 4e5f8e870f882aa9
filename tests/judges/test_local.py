"""The local judge, with its real models."""

from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import try_to_load_from_cache

from rageval import InputError, evaluate
from rageval.judges import LocalEmbeddings, LocalJudge
from rageval.judges.local.embeddings import EMBEDDING_MODEL
from rageval.judges.local.runtimes.torch.deberta import FastDeberta
from rageval.judges.local.tiers import TIER
from rageval.metrics import answer_relevancy, answer_similarity, context_precision, faithfulness
from support import JUDGED, ROOT, TWO_OF_THREE

pytestmark = pytest.mark.models
EXAMPLE = ROOT / "examples" / "support_desk.jsonl"


def cached(model, name):
    return try_to_load_from_cache(TIER[model]["source"], name, revision=TIER[model]["revision"])


def test_paris_is_half_supported_and_the_other_half_is_marked():
    answer = "巴黎是法国首都，人口约 200 万。"
    found = faithfulness.score(answer=answer, contexts=["巴黎是法国首都。"])
    assert found == 0.5
    assert [(answer[slice(*e.span)], e.verdict) for e in found.evidence] == [
        ("巴黎是法国首都", True),
        ("人口约 200 万", False),
    ]
    assert 0 < found.soft < 1


def test_two_of_three():
    assert faithfulness.score(**TWO_OF_THREE).value == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("question", "context", "right", "wrong"),
    [
        ("When was the tower built?", "The tower was built in 1871.", "1871", "1902"),
        ("图书馆哪天闭馆？", "图书馆每周二闭馆。", "周二", "周五"),
        ("Is the tower open on Sundays?", "The tower is closed on Sundays.", "No.", "Yes."),
    ],
)
def test_a_short_reply_is_read_with_its_question(question, context, right, wrong):
    found = [
        faithfulness.score(question=question, contexts=[context], answer=a) for a in (right, wrong)
    ]
    assert found == [1, 0]


def test_evidence_at_the_end_of_a_very_long_context_is_found():
    filler = " ".join(f"Report {n} describes the weather of a distant valley." for n in range(3000))
    found = faithfulness.score(
        answer="Bicycles travel free.", contexts=["Hi.", f"{filler} Bicycles travel free."]
    )
    assert (found, found.evidence[0].context_index) == (1, 1)


def test_a_long_text_is_embedded_whole():
    start = "The harbour office keeps a record of every ship. " * 40
    ends = ("Volcanoes erupt molten rock. " * 40, "Knitting needs soft wool. " * 40)
    assert answer_similarity.score(answer=start + ends[0], ground_truth=start + ends[1]) < 0.9


def test_relevancy_is_rated_directly_and_says_so():
    asked = "When does the first ferry leave?"
    on, off = (
        answer_relevancy.score(question=asked, answer=answer)
        for answer in ("The first ferry leaves at 06:40.", "Bananas are rich in potassium.")
    )
    assert on > 0.5 > off
    assert "directly" in on.method


def test_a_useful_context_ranked_second_halves_the_precision():
    contexts = ["Bananas are rich in potassium.", "The first ferry leaves at 06:40."]
    assert (
        context_precision.score(question="When does the first ferry leave?", contexts=contexts)
        == 0.5
    )


LACKING = ("citation_accuracy", "consistency")  # the example has no citation and no history


def test_it_serves_every_metric_and_a_verdict_does_not_depend_on_its_batch(endpoint):
    together = evaluate(EXAMPLE, [m for m in JUDGED if m.name not in LACKING])
    assert all(each.scored and not each.failed for each in together.summary.values())
    for row in together.rows:
        for name, alone in evaluate([row.sample], list(together)).rows[0].scores.items():
            batched = row.scores[name]
            assert [e.verdict for e in alone.evidence] == [e.verdict for e in batched.evidence]
            assert (alone.value, alone.soft) == pytest.approx(
                (batched.value, batched.soft), abs=0.01
            )
    assert not endpoint.calls, "a key in the environment is no reason to use it"


def test_a_model_can_be_a_folder():
    evaluate([TWO_OF_THREE], [answer_similarity])
    folder = Path(cached("embedding", "config.json")).parent
    rows = [{"answer": "At six.", "ground_truth": "六点。"}]
    from_folder = evaluate(rows, [answer_similarity], embeddings=LocalEmbeddings(folder))
    on_torch = evaluate(rows, [answer_similarity], embeddings=LocalEmbeddings(device="cpu"))
    assert from_folder == pytest.approx(on_torch)


def test_a_model_without_its_tokenizer_is_refused_rather_than_read_as_nonsense(tmp_path):
    evaluate([TWO_OF_THREE], [faithfulness])
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(cached("english", name))
    with pytest.raises(InputError, match="files of its tokenizer are missing"):
        evaluate([TWO_OF_THREE], [faithfulness], LocalJudge(tmp_path))


def test_a_model_of_the_wrong_kind_or_none_at_all_is_refused(tmp_path):
    for source, message in (
        (EMBEDDING_MODEL, "not this kind of model"),
        (tmp_path, "could not be loaded"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate([TWO_OF_THREE], [faithfulness], LocalJudge(source))


@pytest.mark.parametrize("width", [8, 40, 200])
def test_the_fast_forward_pass_equals_that_of_transformers(width):
    torch.manual_seed(0)
    config = transformers.DebertaV2Config(
        vocab_size=99, hidden_size=32, num_hidden_layers=3, num_attention_heads=4,
        intermediate_size=37,
        pooler_hidden_size=32, relative_attention=True, position_buckets=16, share_att_key=True,
        pos_att_type=["p2c", "c2p"], position_biased_input=False, norm_rel_ebd="layer_norm",
        initializer_range=0.5, num_labels=3,
    )  # fmt: skip
    network = transformers.DebertaV2ForSequenceClassification(config).eval()
    batch = {
        "input_ids": torch.randint(1, 99, (3, width)),
        "attention_mask": torch.ones(3, width).long(),
    }
    batch["attention_mask"][1, width // 2 :] = 0
    with torch.inference_mode():
        assert torch.allclose(FastDeberta(network)(batch), network(**batch).logits, atol=1e-3)
