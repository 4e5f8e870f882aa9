"""From documents to a test set, through a chain, to scores and a report. It needs an LLM.

pip install langchain-openai
python examples/documents_to_report.py gpt-4o-mini  # OPENAI_API_KEY and OPENAI_BASE_URL apply
"""

import sys
from pathlib import Path

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI

from rageval import write_report
from rageval.testset.evolutions import multi_context, reasoning, simple
from rageval.testset.generator import TestsetGenerator
from rageval_langchain import evaluate_chain

model = sys.argv[1] if len(sys.argv) > 1 else "gpt-4o-mini"
files = sorted(Path(__file__).with_name("handbook").iterdir())
documents = [Document(file.read_text(encoding="utf-8"), id=file.name) for file in files]

testset = TestsetGenerator(model).generate_with_langchain_docs(
    documents, test_size=8, distributions={simple: 0.5, reasoning: 0.25, multi_context: 0.25}
)
if not testset:
    sys.exit("No question passed the checks. Try a stronger model.")
testset.save("testset.jsonl")


def retrieve(question):
    """The two documents that share the most runs of four characters with the question."""
    runs = [question[at : at + 4] for at in range(len(question) - 3)]
    return sorted(documents, key=lambda each: -sum(run in each.page_content for run in runs))[:2]


def join(found):
    return "\n\n".join(each.page_content for each in found)


chain = (
    {"pages": RunnablePassthrough() | retrieve | join, "question": RunnablePassthrough()}
    | ChatPromptTemplate([("system", "Answer from these pages:\n{pages}"), ("user", "{question}")])
    | ChatOpenAI(model=model)
    | StrOutputParser()
)

metrics = ["faithfulness", "context_recall", "answer_completeness", "recall@2"]
result = evaluate_chain(chain, testset, metrics, llm=model)
print(result.table(by="kind"))
print(f"Wrote testset.jsonl and {write_report(result, out='report.html')}.")
