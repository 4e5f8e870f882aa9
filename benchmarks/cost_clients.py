"""Scores a file with one tool, in that tool's own environment: TOOL FILE NUMBER_OF_METRICS.

It prints the scores, and the time and CPU that scoring took once all was imported.
"""

import asyncio
import json
import math
import sys
import time
from pathlib import Path

MODEL, EMBEDDINGS, IN_FLIGHT = "gpt-4o-mini", "text-embedding-3-small", 16


def rageval_client(rows, count):
    import genai_prices  # noqa: F401
    import numpy  # noqa: F401
    import openai  # noqa: F401

    from rageval import evaluate
    from rageval.metrics.registry import BY_NAME

    def run():
        result = evaluate(rows, list(BY_NAME)[:count], MODEL, EMBEDDINGS, max_workers=IN_FLIGHT)
        return [[score.value for score in row.scores.values()] for row in result.rows]

    return run


def ragas_client(rows, count):
    from datasets import Dataset
    from langchain_openai import ChatOpenAI, OpenAIEmbeddings
    from ragas import RunConfig, evaluate, metrics

    names = "faithfulness answer_relevancy context_precision context_recall"
    names += " answer_similarity answer_correctness"
    chosen = [getattr(metrics, name) for name in names.split()[:count]]
    models = {
        "llm": ChatOpenAI(model=MODEL),
        "embeddings": OpenAIEmbeddings(model=EMBEDDINGS, check_embedding_ctx_length=False),
    }

    def run():
        config = RunConfig(max_workers=IN_FLIGHT)
        result = evaluate(Dataset.from_list(rows), chosen, run_config=config, **models)
        return [list(scores.values()) for scores in result.scores]

    return run


def ragas_collections_client(rows, count):
    import inspect

    from openai import AsyncOpenAI
    from ragas.embeddings import OpenAIEmbeddings
    from ragas.llms import llm_factory
    from ragas.metrics import collections as kinds

    client = AsyncOpenAI()
    llm, embeddings = llm_factory(MODEL, client=client), OpenAIEmbeddings(client, EMBEDDINGS)
    chosen = [
        kinds.Faithfulness(llm),
        kinds.AnswerRelevancy(llm, embeddings),
        kinds.ContextPrecision(llm),
        kinds.ContextRecall(llm),
        kinds.SemanticSimilarity(embeddings),
        kinds.AnswerCorrectness(llm, embeddings),
    ][:count]
    names = {"user_input": "question", "response": "answer", "reference": "ground_truth"}
    names["retrieved_contexts"] = "contexts"

    async def measure(row, metric):
        wanted = inspect.signature(metric.ascore).parameters
        try:
            return (await metric.ascore(**{name: row[names[name]] for name in wanted})).value
        except Exception:
            return None

    return lambda: asyncio.run(_bounded(rows, chosen, measure))


def deepeval_client(rows, count):
    from deepeval import metrics
    from deepeval.models import GPTModel
    from deepeval.test_case import LLMTestCase
    from openai import DefaultAsyncHttpxClient

    # Left to itself, it builds a client for each request, which takes most of its CPU.
    model = GPTModel(MODEL, async_http_client=DefaultAsyncHttpxClient())
    chosen = [
        metrics.FaithfulnessMetric,
        metrics.AnswerRelevancyMetric,
        metrics.ContextualPrecisionMetric,
        metrics.ContextualRecallMetric,
    ][:count]

    async def measure(row, kind):
        case = LLMTestCase(
            input=row["question"],
            actual_output=row["answer"],
            expected_output=row["ground_truth"],
            retrieval_context=row["contexts"],
        )
        return await kind(model=model, include_reason=False).a_measure(case, _show_indicator=False)

    return lambda: asyncio.run(_bounded(rows, chosen, measure))


async def _bounded(rows, metrics, measure):
    slots = asyncio.Semaphore(IN_FLIGHT)

    async def one(row, metric):
        async with slots:
            return await measure(row, metric)

    return await asyncio.gather(*(asyncio.gather(*(one(r, m) for m in metrics)) for r in rows))


if __name__ == "__main__":
    tool, path, metric_count = sys.argv[1:]
    score = globals()[f"{tool}_client"](json.loads(Path(path).read_text()), int(metric_count))
    wall, cpu = time.perf_counter(), time.process_time()
    table = score()
    spent = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    values = [None if v is None or math.isnan(v) else float(v) for row in table for v in row]
    print(json.dumps({"scores": values, **spent}))
