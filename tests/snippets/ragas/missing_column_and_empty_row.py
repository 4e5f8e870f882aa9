import math

from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import Faithfulness, LLMContextRecall

row = {
    "user_input": "When does the ferry leave?",
    "retrieved_contexts": ["The ferry leaves at nine from Pier 4."],
}
dataset = EvaluationDataset.from_list([row | {"response": "The ferry leaves at nine."}, row])
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
try:
    evaluate(dataset, metrics=[LLMContextRecall()], llm=llm)
    complaint = ""
except ValueError as error:
    complaint = str(error)
scores = evaluate(dataset, metrics=[Faithfulness()], llm=llm)["faithfulness"]

shown = {
    "first": scores[0],
    "same": {
        "names_the_column": "reference" in complaint,
        "names_the_metric": "context_recall" in complaint,
        "nan": [math.isnan(score) for score in scores],
    },
}
