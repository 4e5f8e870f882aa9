from datasets import Dataset
from langchain_openai import ChatOpenAI
from ragas import evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import Faithfulness

log = {
    "prompt": ["When does the ferry leave?", "What does a ticket cost?"],
    "completion": ["The ferry leaves at nine.", "A ticket costs six euros."],
    "chunks": [["The ferry leaves at nine from Pier 4."], ["A ticket costs five euros."]],
}
names = {"user_input": "prompt", "response": "completion", "retrieved_contexts": "chunks"}
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
result = evaluate(Dataset.from_dict(log), [Faithfulness(llm=llm)], column_map=names)
frame = result.to_pandas()

shown = {
    "faithfulness": result["faithfulness"],
    "same": {"columns": list(frame.columns), "responses": frame["response"].tolist()},
}
