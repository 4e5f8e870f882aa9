import asyncio

from openai import AsyncOpenAI
from ragas.embeddings.base import embedding_factory
from ragas.llms import llm_factory
from ragas.metrics import collections

client = AsyncOpenAI()
llm = llm_factory("gpt-4o-mini", client=client)
embeddings = embedding_factory("openai", model="text-embedding-3-small", client=client)
asked = {"user_input": "What does a ticket cost?", "response": "A ticket costs six euros."}
pair = {"response": "A ticket costs six euros.", "reference": "It costs five euros."}
cases = [
    (collections.AnswerRelevancy(llm=llm, embeddings=embeddings, strictness=2), asked),
    (
        collections.AnswerCorrectness(llm=llm, embeddings=embeddings, weights=[0.5, 0.5]),
        asked | pair,
    ),
    (collections.AnswerAccuracy(llm=llm), asked | pair),
    (collections.FactualCorrectness(llm=llm, mode="recall"), pair),
    (collections.SemanticSimilarity(embeddings=embeddings), pair),
]


async def main():
    return {metric.name: await metric.abatch_score([case, case]) for metric, case in cases}


scores = {name: [each.value for each in batch] for name, batch in asyncio.run(main()).items()}
shown = {"scores": scores, "same": {"names": list(scores)}}
