import asyncio

from openai import AsyncOpenAI, OpenAI
from ragas.llms import llm_factory
from ragas.metrics import DiscreteMetric

metric = DiscreteMetric(
    name="covers_notes",
    prompt="Say pass if the reply covers the notes, else fail.\nReply: {reply}\nNotes: {notes}",
    allowed_values=["pass", "fail"],
)
case = {"reply": "The ferry leaves at nine.", "notes": "time of departure"}
first = metric.score(llm=llm_factory("gpt-4o-mini", client=OpenAI()), **case)
second = asyncio.run(metric.ascore(llm=llm_factory("gpt-4o-mini", client=AsyncOpenAI()), **case))

shown = {
    "value": first.value,
    "reason": first.reason,
    "same": {
        "name": metric.name,
        "result_type": type(first).__name__,
        "allowed": [result.value in metric.allowed_values for result in (first, second)],
    },
}
