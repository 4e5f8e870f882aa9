import asyncio

from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics import collections

llm = llm_factory("gpt-4o-mini", client=AsyncOpenAI())
found = {"retrieved_contexts": ["The ferry leaves at nine from Pier 4.", "Dogs travel free."]}
asked = found | {"user_input": "When does the ferry leave?"}
reference = {"reference": "It leaves at nine from Pier 4."}
response = {"response": "The ferry leaves at nine."}
cases = [
    (collections.ContextPrecision(llm=llm), asked | reference),
    (collections.ContextUtilization(llm=llm), asked | response),
    (collections.ContextRecall(llm=llm), asked | reference),
    (collections.ContextEntityRecall(llm=llm), found | reference),
    (collections.ContextRelevance(llm=llm), asked),
    (collections.ResponseGroundedness(llm=llm), found | response),
    (collections.NoiseSensitivity(llm=llm, mode="irrelevant"), asked | reference | response),
]


async def main():
    return {metric.name: (await metric.ascore(**case)).value for metric, case in cases}


scores = asyncio.run(main())
shown = {"scores": scores, "same": {"names": list(scores)}}
