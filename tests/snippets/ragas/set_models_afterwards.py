from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from ragas import RunConfig, SingleTurnSample
from ragas.embeddings import LangchainEmbeddingsWrapper
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import Faithfulness, ResponseRelevancy
from ragas.metrics.base import MetricWithEmbeddings, MetricWithLLM

metrics = [Faithfulness(), ResponseRelevancy(strictness=2)]
for metric in metrics:
    if isinstance(metric, MetricWithLLM):
        metric.llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
    if isinstance(metric, MetricWithEmbeddings):
        embeddings = OpenAIEmbeddings(check_embedding_ctx_length=False)
        metric.embeddings = LangchainEmbeddingsWrapper(embeddings)
    metric.init(RunConfig())
sample = SingleTurnSample(
    user_input="When does the ferry leave?",
    response="The ferry leaves at nine.",
    retrieved_contexts=["The ferry leaves at nine from Pier 4."],
)

shown = {
    "scores": {metric.name: metric.single_turn_score(sample) for metric in metrics},
    "same": {"embeds": [isinstance(metric, MetricWithEmbeddings) for metric in metrics]},
}
