from langchain_core.documents import Document
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from ragas.embeddings import LangchainEmbeddingsWrapper
from ragas.llms import LangchainLLMWrapper
from ragas.testset import TestsetGenerator

docs = []
for port in ("Arlen", "Brisk", "Corvo"):
    lines = [
        f"On day {n} the {port} ferry leaves Pier {n + 2} at {n + 6}:15." for n in range(1, 11)
    ]
    docs.append(Document(page_content=" ".join(lines), metadata={"source": f"{port}.md"}))
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
embeddings = LangchainEmbeddingsWrapper(OpenAIEmbeddings(check_embedding_ctx_length=False))
generator = TestsetGenerator(llm=llm, embedding_model=embeddings)
testset = generator.generate_with_langchain_docs(docs, testset_size=3)
frame = testset.to_pandas()

shown = {
    "question": frame["user_input"][0],
    "synthesizer": testset.samples[0].synthesizer_name,
    "same": {
        "columns": list(frame.columns),
        "enough": len(frame) >= 3,
        "features": testset.to_evaluation_dataset().features(),
    },
}
