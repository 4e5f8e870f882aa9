from llama_index.core import MockEmbedding
from llama_index.llms.openai_like import OpenAILike
from ragas import EvaluationDataset, evaluate
from ragas.embeddings import LlamaIndexEmbeddingsWrapper
from ragas.llms import LlamaIndexLLMWrapper
from ragas.metrics import Faithfulness, SemanticSimilarity

row = {
    "user_input": "When does the ferry leave?",
    "retrieved_contexts": ["The ferry leaves at nine from Pier 4."],
    "response": "The ferry leaves at nine.",
    "reference": "It leaves at nine from Pier 4.",
}
llm = LlamaIndexLLMWrapper(OpenAILike(model="judge", is_chat_model=True))
embeddings = LlamaIndexEmbeddingsWrapper(MockEmbedding(embed_dim=8))
metrics = [Faithfulness(llm=llm), SemanticSimilarity(embeddings=embeddings)]
result = evaluate(EvaluationDataset.from_list([row]), metrics=metrics)

shown = {"scores": result.scores, "same": {"columns": list(result.to_pandas().columns)}}
