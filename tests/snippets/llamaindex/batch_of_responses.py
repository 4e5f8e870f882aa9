import asyncio

from llama_index.core import Response
from llama_index.core.evaluation import BatchEvalRunner, CorrectnessEvaluator, FaithfulnessEvaluator
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
questions = ["When does the ferry leave?", "What does a ticket cost?"]
facts = ["The ferry leaves at nine.", "A ticket costs five euros."]
responses = [Response(fact, [NodeWithScore(node=TextNode(text=fact), score=1.0)]) for fact in facts]
judges = {"correct": CorrectnessEvaluator(llm=llm), "faithful": FaithfulnessEvaluator(llm=llm)}
results = BatchEvalRunner(judges).evaluate_responses(questions, responses, reference=facts)
runner = BatchEvalRunner(judges, workers=4)
awaited = asyncio.run(
    runner.aevaluate_responses(questions, responses, correct={"reference": facts})
)

shown = {
    "scores": {name: [result.score for result in each] for name, each in results.items()},
    "same": {
        "contexts": [result.contexts for result in results["faithful"]],
        "on_scale": [1 <= result.score <= 5 for result in awaited["correct"]],
        "names": list(awaited),
    },
}
