from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import AnswerAccuracy, ContextRelevance, ResponseGroundedness

row = {
    "user_input": "When does the ferry leave?",
    "retrieved_contexts": ["The ferry leaves at nine from Pier 4."],
    "response": "The ferry leaves at nine.",
    "reference": "It leaves at nine from Pier 4.",
}
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
metrics = [AnswerAccuracy(llm=llm), ContextRelevance(llm=llm), ResponseGroundedness(llm=llm)]
scores = evaluate(EvaluationDataset.from_list([row]), metrics=metrics).scores[0]

shown = {
    "scores": scores,
    "same": {"names": list(scores), "in_range": [bool(0 <= x <= 1) for x in scores.values()]},
}
