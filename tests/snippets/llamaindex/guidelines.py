from llama_index.core.evaluation import GuidelineEvaluator
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
rules = ["The reply must give a time.", "The reply must be courteous."]
evaluators = [GuidelineEvaluator(llm=llm, guidelines=rule) for rule in rules]
evaluators.append(GuidelineEvaluator(llm=llm))
case = {"query": "When does the ferry leave?", "response": "At nine, please be early."}
results = [
    evaluator.evaluate(**case, contexts=["The ferry leaves at nine from Pier 4."])
    for evaluator in evaluators
]

shown = {
    "passing": [result.passing for result in results],
    "feedback": [result.feedback for result in results],
    "same": {
        "score_is_passing": [result.score == float(result.passing) for result in results],
        "echo": [results[0].query, results[0].response, results[0].contexts],
    },
}
