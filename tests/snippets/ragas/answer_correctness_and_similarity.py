from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from ragas import EvaluationDataset, evaluate
from ragas.embeddings import LangchainEmbeddingsWrapper
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import AnswerCorrectness, SemanticSimilarity, answer_similarity

row = {
    "user_input": "What does a ticket cost?",
    "response": "A ticket costs six euros.",
    "reference": "It costs five euros.",
}
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
embeddings = LangchainEmbeddingsWrapper(OpenAIEmbeddings(check_embedding_ctx_length=False))
metrics = [
    AnswerCorrectness(weights=[0.4, 0.6]),
    AnswerCorrectness(name="facts_only", weights=[1.0, 0.0]),
    SemanticSimilarity(),
    SemanticSimilarity(name="close_enough", threshold=0.5),
    answer_similarity,
]
result = evaluate(EvaluationDataset.from_list([row]), metrics, llm=llm, embeddings=embeddings)

shown = {
    "scores": result.scores,
    "same": {
        "names": list(result.scores[0]),
        "default_weights": AnswerCorrectness().weights,
        "binary": result["close_enough"][0] in (0, 1),
    },
}
