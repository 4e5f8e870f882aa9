from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics.collections import Faithfulness

metric = Faithfulness(llm=llm_factory("gpt-4o-mini", client=AsyncOpenAI()))
case = {
    "user_input": "When does the ferry leave?",
    "response": "The ferry leaves at nine.",
    "retrieved_contexts": ["The ferry leaves at nine from Pier 4."],
}
result = metric.score(**case)
batch = metric.batch_score([case, case | {"response": "The ferry leaves at noon."}])

shown = {
    "value": result.value,
    "as_float": float(result),
    "batch": [each.value for each in batch],
    "same": {
        "name": metric.name,
        "result_type": type(result).__name__,
        "comparable": 0 <= result <= 1,
    },
}
