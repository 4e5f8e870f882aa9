from langchain_openai import ChatOpenAI
from ragas import EvaluationDataset, SingleTurnSample, evaluate
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import AspectCritic, SimpleCriteriaScore

llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
polite = AspectCritic(name="polite", definition="Is the reply courteous?", llm=llm, strictness=3)
clarity = SimpleCriteriaScore(name="clarity", definition="Rate clarity from 0 to 5.", llm=llm)
sample = SingleTurnSample(
    user_input="When does the ferry leave?", response="At nine, please be early."
)
verdict = polite.single_turn_score(sample)
result = evaluate(EvaluationDataset(samples=[sample]), metrics=[polite, clarity])

shown = {
    "verdict": verdict,
    "scores": result.scores,
    "same": {
        "columns": list(result.to_pandas().columns),
        "binary": verdict in (0, 1),
        "on_scale": 0 <= result["clarity"][0] <= 5,
        "strictness": polite.strictness,
    },
}
