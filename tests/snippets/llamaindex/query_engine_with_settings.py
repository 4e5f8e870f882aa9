from llama_index.core import Document, MockEmbedding, Settings, VectorStoreIndex
from llama_index.core.evaluation import FaithfulnessEvaluator, RelevancyEvaluator
from llama_index.llms.openai_like import OpenAILike

Settings.llm = OpenAILike(model="judge", is_chat_model=True)
Settings.embed_model = MockEmbedding(embed_dim=8)
index = VectorStoreIndex.from_documents([Document(text="The ferry leaves at nine from Pier 4.")])
question = "When does the ferry leave?"
response = index.as_query_engine().query(question)
faithful = FaithfulnessEvaluator().evaluate_response(response=response)
relevant = RelevancyEvaluator().evaluate_response(query=question, response=response)

shown = {
    "passing": [faithful.passing, relevant.passing],
    "scores": [faithful.score, relevant.score],
    "same": {
        "queries": [faithful.query, relevant.query],
        "contexts": [faithful.contexts, relevant.contexts],
        "response_kept": relevant.response == str(response),
    },
}
