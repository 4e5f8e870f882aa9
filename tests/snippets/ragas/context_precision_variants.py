from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import (
    ContextUtilization,
    LLMContextPrecisionWithoutReference,
    LLMContextPrecisionWithReference,
)

row = {
    "user_input": "When does the ferry leave?",
    "retrieved_contexts": ["Dogs travel free.", "The ferry leaves at nine from Pier 4."],
    "response": "The ferry leaves at nine.",
    "reference": "It leaves at nine from Pier 4.",
}
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
metrics = [
    LLMContextPrecisionWithReference(llm=llm),
    LLMContextPrecisionWithoutReference(llm=llm),
    ContextUtilization(llm=llm),
]
result = evaluate(EvaluationDataset.from_list([row]), metrics=metrics)

shown = {"scores": result.scores, "same": {"columns": list(result.to_pandas().columns)}}
