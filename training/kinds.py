"""Fits the classifier of claims, courtesies and refusals: kinds.py TRAINING_FOLDER.

Its examples, in kinds/ and twins/, are invented and model-labelled. Sentences of public sets are
added as claims, so that text on other subjects is not taken for small talk.
"""

import argparse
import asyncio
import csv
import gzip
import json
import random
import zlib
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rageval.judges import LocalJudge
from rageval.judges.local import kinds
from rageval.text.claims import texts_to_label
from rageval.text.filler import Chances
from rageval.text.words import is_chinese

EXAMPLES = Path(__file__).parent / "kinds"
PUBLIC = {
    **dict.fromkeys(("gensearch", "finegrained_rlhf", "quintd", "uhgeval_zh"), 150),
    **dict.fromkeys(("squad2_answers", "cmrc2018_swaps_zh"), 300),
}
_DENSE_SCALE, _GRAM_SCALE, _FOLDS, _STATEMENTS = 2.2, 2.5, 5, 4
_VECTORS = 5 * 384


ATTRIBUTIONS = {
    False: (
        "Based on the provided passages, ",
        "Based on the given context, ",
        "According to the documents, ",
        "From the information provided, ",
        "The passage states that ",
        "From what I can see in the knowledge base, ",
        "The retrieved text says that ",
        "Passage 2 mentions that ",
    ),
    True: (
        "根据提供的资料，",
        "根据知识库内容，",
        "文档中提到，",
        "从检索到的信息来看，",
        "参考资料显示，",
    ),
}
LEAD_INS = (
    "Based on the provided passages, here is the answer to “{}”:",
    "Here is what I found in the given documents:",
    "Sure! Here are the details based on the context:",
)


def attributed(text, draws):
    """Refusals speak of the documents too, so that must not be what tells them apart."""
    if "\n" in text or draws.random() > 0.25:
        return text
    return draws.choice(ATTRIBUTIONS[is_chinese(text)]) + text[0].lower() + text[1:]


def twins():
    return [row for path in sorted(EXAMPLES.parent.glob("twins/*.jsonl")) for row in lines_of(path)]


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def examples(folder):
    """(kind, question, text)"""
    draws = random.Random(0)
    for path in sorted(EXAMPLES.glob("*.tsv")):
        with path.open(encoding="utf-8") as lines:
            yield from csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    for row in twins():
        for number, pair in enumerate(row["twins"][:_STATEMENTS]):
            yield from (("claim", row["question"], t) for t in texts_to_label(pair[number % 2])[:3])
        if draws.random() < 0.6:
            yield (
                "claim",
                row["question"],
                draws.choice(ATTRIBUTIONS[is_chinese(row["question"])])
                + row["twins"][0][1].rpartition("\n")[2],
            )
    for name, count in PUBLIC.items():
        with gzip.open(Path(folder) / "grounding" / f"{name}.jsonl.gz", "rt") as lines:
            rows = random.Random(0).sample([json.loads(line) for line in lines], count)
        for row in rows:
            yield from (
                ("claim", row["question"] or "", t) for t in texts_to_label(row["answer"])[:2]
            )


async def design(encoder, rows):
    texts = list({text: None for _, *both in rows for text in both if text})
    layers = dict(zip(texts, await encoder(texts, layers=True), strict=True))
    dense = np.vstack([kinds.features(layers[t][None], layers.get(q)) for _, q, t in rows])
    return dense, as_matrix([kinds.grams(text) for *_, text in rows])


def as_matrix(grams):
    values = np.concatenate([np.full(len(each), len(each) ** -0.5) for each in grams])
    starts = np.cumsum([0, *map(len, grams)])
    return sparse.csr_array((values, np.concatenate(grams), starts), (len(grams), kinds.BUCKETS))


def fit(dense, grams, labels):
    # The layers differ a hundredfold in how much they vary.
    mean, spread = dense.mean(0), dense.std(0) * np.sqrt(_VECTORS) / _DENSE_SCALE
    spread[_VECTORS:] = 0.6
    x = sparse.hstack([(dense - mean) / spread, grams * _GRAM_SCALE]).tocsr()
    model = LogisticRegression(C=3, max_iter=500).fit(x, labels)
    own, of_grams = np.split(model.coef_.T, [dense.shape[1]])
    own = own / spread[:, None]
    return {"dense": own, "grams": of_grams * _GRAM_SCALE, "bias": model.intercept_ - mean @ own}


async def fit_answers(encoder, weights):
    rows = [row for path in sorted(EXAMPLES.glob("*.jsonl")) for row in lines_of(path)]
    draws = random.Random(0)
    for row in twins()[::2]:  # statements that the first model has not seen
        said = [attributed(pair[0], draws) for pair in row["twins"][_STATEMENTS:]]
        if draws.random() < 0.2 and not is_chinese(row["question"]):
            said.insert(0, draws.choice(LEAD_INS).format(row["question"]))
        answer = "\n\n".join(said[: draws.randint(2, 4)])
        rows.append({"question": row["question"], "answer": answer, "refusal": False})
    rows = [row for row in rows if texts_to_label(row["answer"])]
    found = await asyncio.gather(
        *(kinds.features_of(encoder, r["answer"], r["question"]) for r in rows)
    )
    wholes = (
        kinds.Labelled(r["answer"], r["question"], x, weights).whole()
        for r, x in zip(rows, found, strict=True)
    )
    dense, grams = zip(*wholes, strict=True)
    fitted = fit(np.array(dense), as_matrix(grams), [row["refusal"] for row in rows])
    return {f"whole_{name}": each for name, each in fitted.items()}


async def main(folder):
    encoder, rows = LocalJudge()._encoder.load(), list(examples(folder))
    labels = np.array([Chances._fields.index(kind) for kind, *_ in rows])
    dense, grams = await design(encoder, rows)
    left_out = np.array([zlib.crc32((q or t).encode()) % _FOLDS == 0 for _, q, t in rows])
    trial = fit(dense[~left_out], grams[~left_out], labels[~left_out])
    guesses = (dense @ trial["dense"] + grams @ trial["grams"] + trial["bias"]).argmax(1)
    print(
        f"{len(rows)} examples; {(guesses == labels)[left_out].mean():.3f} right of those left out"
    )
    weights = fit(dense, grams, labels)
    weights |= await fit_answers(encoder, weights)
    stored = {n: w.astype(np.float16 if "grams" in n else np.float32) for n, w in weights.items()}
    np.savez_compressed(str(files("rageval.judges.local") / "kinds.npz"), **stored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    asyncio.run(main(parser.parse_args().folder))
