"""A LlamaIndex app, scored by an evaluator and by `instrument()`. It needs no API key.

The model reads its answers from a script, one of them with a false claim. Put yours in its place.
"""

from llama_index.core import Document, SimpleKeywordTableIndex
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.llms.callbacks import llm_completion_callback

from rageval.metrics import context_precision
from rageval_llamaindex import FaithfulnessEvaluator, instrument

PAGES = [
    "To descale the Brindle kettle, fill it with water and white vinegar.",
    "The warranty lasts two years. The warranty does not cover limescale damage.",
]
SCRIPT = {
    "How do I descale the kettle?": "Fill the kettle with water and white vinegar.",
    "How long is the warranty?": "The warranty lasts two years. It covers limescale damage.",
}


class ScriptedLLM(MockLLM):
    @llm_completion_callback()
    def complete(self, prompt, formatted=False, **kwargs):
        return CompletionResponse(text=next(SCRIPT[asked] for asked in SCRIPT if asked in prompt))


llm = ScriptedLLM()
index = SimpleKeywordTableIndex.from_documents([Document(text=page) for page in PAGES], llm=llm)
engine = index.as_query_engine(llm=llm, retriever_mode="simple")

if __name__ == "__main__":
    evaluator = FaithfulnessEvaluator()
    with instrument(metrics=[context_precision]) as scorer:
        for question in SCRIPT:
            result = evaluator.evaluate_response(query=question, response=engine.query(question))
            print(f"{question}\n{result.response}")
            print(
                f"faithfulness {result.score:.3f}, passing: {result.passing}\n{result.feedback}\n"
            )

    for row in scorer.results:
        print(f"context_precision {row.scores['context_precision']} for: {row.sample.question}")
