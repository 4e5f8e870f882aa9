"""A LangChain app whose model and retriever take no time, so that any overhead shows in full."""

import time

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough

from common import made_up_sample

SAMPLE = made_up_sample(0)


class Retriever(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f"{text} {query}") for text in SAMPLE["contexts"]]


class Model(BaseChatModel):
    latency: float = 0
    _llm_type = "instant"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        if self.latency:
            time.sleep(self.latency)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(SAMPLE["answer"]))])


def chain(latency=0):
    def join(documents):
        return "\n\n".join(each.page_content for each in documents)

    return (
        {"context": Retriever() | join, "question": RunnablePassthrough()}
        | ChatPromptTemplate([("system", "Answer from:\n{context}"), ("user", "{question}")])
        | Model(latency=latency)
        | StrOutputParser()
    )
