"""Scripted models, a retriever and a plain chain, from which LangChain apps are built."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.llms import LLM
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough

from support.corpus import ANSWER, DOCUMENTS


class Model(BaseChatModel):
    """Gives its replies in turn, then the last again, and keeps each prompt."""

    replies: list = [ANSWER]  # noqa: RUF012
    prompts: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _reply(self, messages):
        self.prompts.append("\n".join(message.text for message in messages))
        reply = self.replies[min(len(self.prompts), len(self.replies)) - 1]
        reply = reply(messages[-1].text) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, AIMessage) else AIMessage(reply)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **options):
        reply = self._reply(messages)
        if reply.tool_calls:
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_calls=reply.tool_calls))
        for letter in reply.text:
            yield ChatGenerationChunk(message=AIMessageChunk(letter))


class PlainModel(LLM):
    prompts: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def _call(self, prompt, stop=None, run_manager=None, **options):
        self.prompts.append(prompt)
        return ANSWER


class Shelf(BaseRetriever):
    """Finds the listed documents for a query, and the first two for any other."""

    found: Any = DOCUMENTS[:2]

    def _get_relevant_documents(self, query, *, run_manager):
        texts = self.found.get(query, DOCUMENTS[:2]) if isinstance(self.found, dict) else self.found
        return [Document(text, id=f"doc-{len(text)}") for text in texts]


PROMPT = ChatPromptTemplate([("system", "Answer from:\n{context}"), ("user", "{question}")])


def joined(documents):
    return "\n\n".join(each.page_content for each in documents)


def lcel(model, retriever=None, prepare=joined):
    given = {"context": (retriever or Shelf()) | prepare, "question": RunnablePassthrough()}
    return given | PROMPT | model | StrOutputParser()
