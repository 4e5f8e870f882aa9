"""Did the reranker help? Vector top-5 against vector and cross-encoder top-3, with no API key.

python examples/reranker/run.py  # writes vector.jsonl, reranked.jsonl and report.html

The corpus and its labels are invented and model-labelled. In place of an LLM, the answer is the
sentence of the contexts that lies closest to the question.
"""

import csv
import re
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from rageval import compare, evaluate, write_report

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
METRICS = ["context_precision", "context_recall", "answer_completeness", "mrr"]

torch.set_grad_enabled(False)
encoder = AutoModel.from_pretrained(ENCODER)
reranker = AutoModelForSequenceClassification.from_pretrained(RERANKER)
tokenizers = {name: AutoTokenizer.from_pretrained(name) for name in (ENCODER, RERANKER)}


def read(name):
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def embed(texts):
    batch = tokenizers[ENCODER](texts, padding=True, return_tensors="pt")
    states = encoder(**batch).last_hidden_state * batch["attention_mask"][..., None]
    return torch.nn.functional.normalize(states.sum(1))


corpus = read("corpus.tsv")
vectors = embed([page["text"] for page in corpus])


def vector(question, k=5):
    return [corpus[at] for at in (vectors @ embed([question])[0]).topk(k).indices]


def reranked(question):
    pages = vector(question, 10)
    pairs = [(question, page["text"]) for page in pages]
    scores = reranker(**tokenizers[RERANKER](pairs, padding=True, return_tensors="pt")).logits
    return [pages[at] for at in scores[:, 0].topk(3).indices]


def ask(row, retrieve):
    pages = retrieve(row["question"])
    sentences = [s for page in pages for s in re.split(r"(?<=\.) |(?<=。)", page["text"]) if s]
    asked, *others = embed([row["question"], *sentences])
    return {**row, "contexts": pages, "answer": sentences[(torch.stack(others) @ asked).argmax()]}


runs = {}
for retrieve in (vector, reranked):
    rows, name = [ask(row, retrieve) for row in read("questions.tsv")], retrieve.__name__
    runs[name] = evaluate(rows, METRICS, out=f"{name}.jsonl", overwrite=True)
print(compare(runs))
print(f"\nWrote {write_report(runs, out='report.html')}.")
