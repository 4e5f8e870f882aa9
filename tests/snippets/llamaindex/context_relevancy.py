import asyncio

from llama_index.core.evaluation import ContextRelevancyEvaluator
from llama_index.llms.openai_like import OpenAILike

evaluator = ContextRelevancyEvaluator(llm=OpenAILike(model="judge", is_chat_model=True))
contexts = ["The ferry leaves at nine from Pier 4.", "Dogs travel free."]
result = asyncio.run(evaluator.aevaluate(query="When does the ferry leave?", contexts=contexts))

shown = {
    "score": result.score,
    "feedback": result.feedback,
    "same": {
        "in_range": 0 <= result.score <= 1,
        "passing": result.passing,
        "invalid": result.invalid_result,
        "echo": [result.query, result.response, result.contexts],
    },
}
