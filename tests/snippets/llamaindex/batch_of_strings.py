import asyncio

from llama_index.core import MockEmbedding, evaluation
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
judges = {
    "answer": evaluation.AnswerRelevancyEvaluator(llm=llm),
    "context": evaluation.ContextRelevancyEvaluator(llm=llm),
    "similarity": evaluation.SemanticSimilarityEvaluator(embed_model=MockEmbedding(embed_dim=8)),
}
log = {
    "queries": ["When does the ferry leave?", "What does a ticket cost?"],
    "response_strs": ["The ferry leaves at nine.", "A ticket costs six euros."],
    "contexts_list": [["The ferry leaves at nine from Pier 4."], ["A ticket costs five euros."]],
    "reference": ["It leaves at nine from Pier 4.", "It costs five euros."],
}
results = evaluation.BatchEvalRunner(judges, show_progress=True).evaluate_response_strs(**log)
awaited = asyncio.run(evaluation.BatchEvalRunner(judges).aevaluate_response_strs(**log))

shown = {
    "scores": {name: [result.score for result in each] for name, each in results.items()},
    "same": {
        "responses": [result.response for result in results["answer"]],
        "awaited": {name: len(each) for name, each in awaited.items()},
    },
}
