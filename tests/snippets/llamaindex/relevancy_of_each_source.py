import asyncio

from llama_index.core.evaluation import RelevancyEvaluator
from llama_index.llms.openai_like import OpenAILike

evaluator = RelevancyEvaluator(llm=OpenAILike(model="judge", is_chat_model=True))
question, answer = "When does the ferry leave?", "The ferry leaves at nine."


async def main():
    sources = ["The ferry leaves at nine from Pier 4.", "Dogs travel free."]
    jobs = [evaluator.aevaluate(question, answer, [source]) for source in sources]
    return await asyncio.gather(*jobs)


results = asyncio.run(main())
shown = {
    "passing": [result.passing for result in results],
    "feedback": results[0].feedback,
    "same": {
        "contexts": [result.contexts for result in results],
        "binary": [result.score in (0.0, 1.0) for result in results],
    },
}
