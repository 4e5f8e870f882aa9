"""Traditional and simplified Chinese as one script."""

from functools import cache
from typing import Any

from rageval.text.words import is_chinese


def in_one_script(text: str) -> str:
    """The reranker does not know a traditional character for its simplified form."""
    return str(_converter().convert(text)) if is_chinese(text) else text


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
