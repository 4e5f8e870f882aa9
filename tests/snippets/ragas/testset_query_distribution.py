from langchain_core.documents import Document
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from ragas.testset import TestsetGenerator
from ragas.testset.synthesizers.single_hop.specific import SingleHopSpecificQuerySynthesizer

docs = []
for port in ("Arlen", "Brisk", "Corvo"):
    lines = [
        f"On day {n} the {port} ferry leaves Pier {n + 2} at {n + 6}:15." for n in range(1, 11)
    ]
    docs.append(Document(page_content=" ".join(lines), metadata={"source": f"{port}.md"}))
generator = TestsetGenerator.from_langchain(
    ChatOpenAI(model="gpt-4o-mini"), OpenAIEmbeddings(check_embedding_ctx_length=False)
)
mix = [(SingleHopSpecificQuerySynthesizer(llm=generator.llm), 1.0)]
testset = generator.generate_with_langchain_docs(docs, testset_size=2, query_distribution=mix)
first = testset.samples[0].eval_sample

shown = {
    "question": first.user_input,
    "reference": first.reference,
    "same": {
        "synthesizers": testset.to_pandas()["synthesizer_name"].tolist(),
        "keys": list(testset.to_list()[0]),
        "contexts": len(first.reference_contexts),
    },
}
