import asyncio

from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, aevaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import ContextEntityRecall, LLMContextRecall
from ragas.run_config import RunConfig

row = {
    "user_input": "When does the ferry leave?",
    "retrieved_contexts": ["The ferry leaves at nine from Pier 4."],
    "reference": "It leaves at nine from Pier 4.",
}
config = RunConfig(timeout=60, max_retries=2, max_wait=5, max_workers=4, seed=7)
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
dataset = EvaluationDataset.from_list([row] * 3)
metrics = [LLMContextRecall(), ContextEntityRecall()]
options = {"batch_size": 2, "show_progress": False, "raise_exceptions": True}
result = asyncio.run(aevaluate(dataset, metrics, llm=llm, run_config=config, **options))

default = RunConfig()
shown = {
    "scores": result.scores,
    "same": {
        "names": list(result.scores[0]),
        "workers": config.max_workers,
        "defaults": [default.timeout, default.max_retries, default.max_wait, default.max_workers],
    },
}
