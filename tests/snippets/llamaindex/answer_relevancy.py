from llama_index.core.evaluation import AnswerRelevancyEvaluator
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
evaluator = AnswerRelevancyEvaluator(llm=llm, raise_error=True, score_threshold=2.0)
result = evaluator.evaluate(
    query="When does the ferry leave?", response="The ferry leaves at nine."
)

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
