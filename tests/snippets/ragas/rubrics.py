from langchain_openai import ChatOpenAI
from ragas import SingleTurnSample
from ragas.llms import LangchainLLMWrapper
from ragas.metrics import InstanceRubrics, RubricsScore

levels = ["Wrong.", "Mostly wrong.", "Half right.", "Right but incomplete.", "Right and complete."]
rubrics = {f"score{n}_description": text for n, text in enumerate(levels, 1)}
llm = LangchainLLMWrapper(ChatOpenAI(model="gpt-4o-mini"))
sample = SingleTurnSample(
    user_input="When does the ferry leave?",
    response="The ferry leaves at nine.",
    reference="It leaves at nine from Pier 4.",
    rubrics=rubrics,
)
metrics = [
    RubricsScore(rubrics=rubrics, llm=llm),
    RubricsScore(name="stock", llm=llm),
    InstanceRubrics(llm=llm),
]
scores = {metric.name: metric.single_turn_score(sample) for metric in metrics}

shown = {
    "scores": scores,
    "same": {"names": list(scores), "on_scale": [1 <= x <= 5 for x in scores.values()]},
}
