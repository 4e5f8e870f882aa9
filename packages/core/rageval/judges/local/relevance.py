"""Does a text bear on a question? A reranker's score, weighed with the words that they share."""

from functools import cache
from typing import Any

from rageval.text.clauses import is_fragment
from rageval.text.passages import PassageIndex
from rageval.text.words import is_chinese, terms


def in_one_script(text: str) -> str:
    """The reranker does not know a traditional character for its simplified form."""
    return str(_converter().convert(text)) if is_chinese(text) else text


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def relevance_signals(question: str, text: str, logit: float) -> dict[str, float]:
    asked, index = set(terms(question)), PassageIndex([text])
    count, short = max(len(asked), 1), is_fragment(text)
    # Across languages, and in a reply such as "1871", no shared word is to be expected.
    comparable = is_chinese(question) == is_chinese(text) and not short
    return {
        "reranker": logit / 4,
        "words_found": sum(term in index for term in asked) / count if comparable else 0.5,
    }
