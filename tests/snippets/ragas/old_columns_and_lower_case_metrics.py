from datasets import Dataset
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from ragas import evaluate
from ragas.metrics import answer_relevancy, context_precision, context_recall, faithfulness

data = {
    "question": ["When does the ferry leave?", "What does a ticket cost?"],
    "answer": ["The ferry leaves at nine.", "A ticket costs six euros."],
    "contexts": [["The ferry leaves at nine from Pier 4."], ["A ticket costs five euros."]],
    "ground_truth": ["It leaves at nine from Pier 4.", "It costs five euros."],
}
result = evaluate(
    Dataset.from_dict(data),
    metrics=[context_precision, context_recall, faithfulness, answer_relevancy],
    llm=ChatOpenAI(model="gpt-4o-mini", temperature=0),
    embeddings=OpenAIEmbeddings(check_embedding_ctx_length=False),
)
frame = result.to_pandas()

shown = {
    "scores": result.scores,
    "same": {
        "columns": list(frame.columns),
        "shape": list(frame.shape),
        "llm_given_back": faithfulness.llm is None,
    },
}
