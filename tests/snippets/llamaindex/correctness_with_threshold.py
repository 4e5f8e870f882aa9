from llama_index.core.evaluation import CorrectnessEvaluator
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
case = {"query": "What does a ticket cost?", "response": "A ticket costs six euros."}
usual = CorrectnessEvaluator(llm=llm).evaluate(**case, reference="It costs five euros.")
strict = CorrectnessEvaluator(llm, score_threshold=4.5).evaluate(
    **case, reference="It costs five euros."
)
unreferenced = CorrectnessEvaluator(llm=llm).evaluate(**case)

shown = {
    "score": usual.score,
    "passing": usual.passing,
    "feedback": usual.feedback,
    "same": {
        "on_scale": [1 <= result.score <= 5 for result in (usual, strict, unreferenced)],
        "usual_threshold": usual.passing == (usual.score >= 4),
        "strict_threshold": strict.passing == (strict.score >= 4.5),
        "echo": [usual.query, usual.response, usual.contexts],
    },
}
