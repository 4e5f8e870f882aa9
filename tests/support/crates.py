"""A real LangChain app whose answer about every third crate is half made up."""

import re

from langchain_core.documents import Document
from langchain_core.language_models import SimpleChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough


def _number(text):
    return int(re.search(r"\d+", text)[0])


def question(number):
    return f"What is in crate {number}?"


def faithfulness(asked):
    return 1 if _number(asked) % 3 else 0.5


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f"Crate {_number(query)} holds lanterns."), Document("Barrels hold tar.")]


class Clerk(SimpleChatModel):
    @property
    def _llm_type(self):
        return "clerk"

    def _call(self, messages, *args, **options):
        number = _number(messages[-1].content)
        return f"Crate {number} holds lanterns." + (
            "" if number % 3 else f" Crate {number} is red."
        )


chain = (
    {
        "pages": Shelf() | (lambda found: "\n\n".join(each.page_content for each in found)),
        "question": RunnablePassthrough(),
    }
    | ChatPromptTemplate([("system", "Answer from these pages:\n{pages}"), ("user", "{question}")])
    | Clerk()
    | StrOutputParser()
)
