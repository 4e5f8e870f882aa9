import asyncio

from langchain_openai import ChatOpenAI
from ragas.dataset_schema import SingleTurnSample
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import Faithfulness

sample = SingleTurnSample(
    user_input="When does the ferry leave?",
    response="The ferry leaves at nine.",
    retrieved_contexts=["The ferry leaves at nine from Pier 4."],
)
metric = Faithfulness(llm=LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini")))

shown = {
    "sync": metric.single_turn_score(sample),
    "async": asyncio.run(metric.single_turn_ascore(sample, timeout=60)),
    "same": {"name": metric.name, "needs": sorted(metric.required_columns["SINGLE_TURN"])},
}
