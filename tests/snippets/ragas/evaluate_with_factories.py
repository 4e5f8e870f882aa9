from openai import AsyncOpenAI, OpenAI
from ragas import EvaluationDataset, evaluate
from ragas.embeddings import OpenAIEmbeddings
from ragas.llms import llm_factory
from ragas.metrics import Faithfulness, LLMContextRecall, SemanticSimilarity

row = {
    "user_input": "When does the ferry leave?",
    "retrieved_contexts": ["The ferry leaves at nine from Pier 4."],
    "response": "The ferry leaves at nine.",
    "reference": "It leaves at nine from Pier 4.",
}
llm = llm_factory("gpt-4o-mini", client=OpenAI(), temperature=0, max_tokens=2048)
embeddings = OpenAIEmbeddings(client=AsyncOpenAI(), model="text-embedding-3-small")
metrics = [Faithfulness(), LLMContextRecall(), SemanticSimilarity()]
result = evaluate(EvaluationDataset.from_list([row]), metrics, llm=llm, embeddings=embeddings)

shown = {
    "scores": result.scores,
    "same": {
        "names": list(result.scores[0]),
        "vectors": len(embeddings.embed_texts(["ferry", "pier"])),
    },
}
