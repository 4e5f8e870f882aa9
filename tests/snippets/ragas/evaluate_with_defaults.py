from datasets import Dataset
from langchain_openai import OpenAIEmbeddings
from ragas import evaluate

data = {
    "question": ["When does the ferry leave?"],
    "answer": ["The ferry leaves at nine."],
    "contexts": [["The ferry leaves at nine from Pier 4.", "Dogs travel free."]],
    "ground_truth": ["It leaves at nine from Pier 4."],
}
embeddings = OpenAIEmbeddings(check_embedding_ctx_length=False)
result = evaluate(Dataset.from_dict(data), embeddings=embeddings)

shown = {"scores": result.scores, "same": {"columns": list(result.to_pandas().columns)}}
