import asyncio

from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.evaluation import BatchEvalRunner, FaithfulnessEvaluator, RelevancyEvaluator
from llama_index.llms.openai_like import OpenAILike

llm = OpenAILike(model="judge", is_chat_model=True)
docs = [Document(text="The ferry leaves at nine. A ticket costs five euros.")]
index = VectorStoreIndex.from_documents(docs, embed_model=MockEmbedding(embed_dim=8))
engine = index.as_query_engine(llm=llm)
questions = ["When does the ferry leave?", "What does a ticket cost?"]
judges = {"faithfulness": FaithfulnessEvaluator(llm=llm), "relevancy": RelevancyEvaluator(llm=llm)}
results = BatchEvalRunner(judges, workers=8).evaluate_queries(engine, queries=questions)
awaited = asyncio.run(
    BatchEvalRunner(judges, workers=8).aevaluate_queries(engine, queries=questions)
)

shown = {
    "pass_rate": {name: sum(r.passing for r in rs) / len(rs) for name, rs in results.items()},
    "same": {
        "names": list(results),
        "queries": [result.query for result in results["relevancy"]],
        "awaited": {name: len(each) for name, each in awaited.items()},
    },
}
