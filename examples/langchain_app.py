"""A LangChain app, scored as it runs. It needs no API key.

The model reads its answers from a script, one of them with a false claim. Put yours in its place.
"""

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough

from rageval.metrics import answer_relevancy, faithfulness
from rageval_langchain import RagEvalCallbackHandler

PAGES = {
    "ferry": "The first ferry leaves at 06:40. An adult ticket costs 9 crowns.",
    "图书馆": "青禾图书馆每周二闭馆，其余时间九点开门。",
}
SCRIPT = {
    "When does the first ferry leave?": "The first ferry leaves at 06:40.",
    "What does a ferry ticket cost?": "An adult ticket costs 9 crowns, and the coffee is free.",
    "青禾图书馆周几闭馆？": "青禾图书馆每周二闭馆。",
}


class KeywordRetriever(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(text) for word, text in PAGES.items() if word in query]


def join(documents):
    return "\n\n".join(document.page_content for document in documents)


chain = (
    {"context": KeywordRetriever() | join, "question": RunnablePassthrough()}
    | ChatPromptTemplate(
        [("system", "Answer from these pages:\n{context}"), ("user", "{question}")]
    )
    | FakeListChatModel(responses=list(SCRIPT.values()))
    | StrOutputParser()
)

if __name__ == "__main__":
    handler = RagEvalCallbackHandler(metrics=[faithfulness, answer_relevancy])
    for question in SCRIPT:
        chain.invoke(question, config={"callbacks": [handler]})
    handler.flush()

    for row in handler.results:
        print(f"{row.sample.question}\n  {row.sample.answer}")
        print("  " + ", ".join(f"{name} {score}" for name, score in row.scores.items()))
        for claim in row.scores["faithfulness"].evidence:
            if not claim.verdict:
                print(f"  {claim}")
