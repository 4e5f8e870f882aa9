from llama_index.core.evaluation import EvaluationResult, FaithfulnessEvaluator
from llama_index.llms.openai_like import OpenAILike

evaluator = FaithfulnessEvaluator(
    llm=OpenAILike(model="judge", is_chat_model=True), raise_error=False
)
result = evaluator.evaluate(
    query="When does the ferry leave?",
    response="The ferry leaves at nine.",
    contexts=["The ferry leaves at nine from Pier 4.", "Dogs travel free."],
)

shown = {
    "passing": result.passing,
    "score": result.score,
    "feedback": result.feedback,
    "same": {
        "is_result": isinstance(result, EvaluationResult),
        "fields": list(result.model_dump()),
        "echo": [result.query, result.response, list(result.contexts)],
        "score_is_passing": result.score == float(result.passing),
        "invalid": [result.invalid_result, result.invalid_reason],
    },
}
