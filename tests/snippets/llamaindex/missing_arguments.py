from llama_index.core import evaluation
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
kinds = [
    evaluation.FaithfulnessEvaluator,
    evaluation.RelevancyEvaluator,
    evaluation.CorrectnessEvaluator,
    evaluation.AnswerRelevancyEvaluator,
    evaluation.ContextRelevancyEvaluator,
    evaluation.GuidelineEvaluator,
]
refused = []
for kind in kinds:
    try:
        kind(llm=llm).evaluate(
            query="When does the ferry leave?", response="The ferry leaves at nine."
        )
    except ValueError:
        refused.append(kind.__name__)

shown = {"same": {"need_contexts": refused}}
