import re

from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import FactualCorrectness, Faithfulness, LLMContextRecall

facts = {
    "When does the ferry leave?": "The ferry leaves at nine.",
    "Is there a bar?": "There is a bar.",
}
rows = [
    {"user_input": q, "retrieved_contexts": [a], "response": a, "reference": a}
    for q, a in facts.items()
]
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
metrics = [LLMContextRecall(), Faithfulness(), FactualCorrectness()]
result = evaluate(dataset=EvaluationDataset.from_list(rows), metrics=metrics, llm=llm)
frame = result.to_pandas()

shown = {
    "faithfulness": result["faithfulness"],
    "scores": result.scores,
    "mean_recall": frame["context_recall"].mean(),
    "same": {
        "columns": list(frame.columns),
        "shape": list(frame.shape),
        "repr": re.sub(r"\d\.\d{4}", "#", repr(result)),
        "questions": frame["user_input"].tolist(),
        "dataset_length": len(result.dataset),
    },
}
