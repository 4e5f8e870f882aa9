from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import FactualCorrectness, NoiseSensitivity

row = {
    "user_input": "What does a ticket cost?",
    "retrieved_contexts": ["A ticket costs five euros.", "Parking costs six euros."],
    "response": "A ticket costs six euros.",
    "reference": "It costs five euros.",
}
metrics = [
    FactualCorrectness(mode="precision", atomicity="high", coverage="high"),
    FactualCorrectness(mode="recall"),
    FactualCorrectness(name="facts", beta=2.0),
    NoiseSensitivity(),
    NoiseSensitivity(mode="irrelevant"),
]
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
result = evaluate(EvaluationDataset.from_list([row]), metrics=metrics, llm=llm)

shown = {
    "scores": result.scores,
    "recall": result["factual_correctness(mode=recall)"],
    "same": {"names": [m.name for m in metrics], "columns": list(result.to_pandas().columns)},
}
