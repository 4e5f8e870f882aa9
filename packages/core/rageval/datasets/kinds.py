"""Whether a column's cells are of the kind that its name promises."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from rageval.datasets import cells
from rageval.datasets.names import Name
from rageval.errors import InputError
from rageval.text.words import length
from rageval.traces.messages import messages

_NOT_WORDS = re.compile(
    r"(?i)[-+\d.%]*|true|false|yes|no|[yn]|ok|pass(ed)?|fail(ed)?|(\w+ )?(in)?correct|success"
    r"|error|good|bad|wrong|[a-z]+[-/\d][!-~]*|\w{0,3}(正确|通过|合格|错误|成功|失败)|[是否对错]"
)
"""Numbers, verdicts and the names of models."""
_LABEL = re.compile(r"[a-z_]+")
_FILE = re.compile(r"(?i)://|\S\.(?:pdf|md|txt|docx?|html?|csv|xlsx?|pptx?)\b")
_ENDS_A_SENTENCE = re.compile(r"[^\W\d]{3}[.!?]\s|\w[.!?]$|[。！？；，]")
_READERS: dict[str, Callable[[Any], Sequence[str]]] = {
    "question": lambda value: [cells.read_question(value)],
    "answer": lambda value: [cells.read_answer(value)],
    "ground_truth": cells.read_several,
    "alternatives": cells.read_several,
    "contexts": cells.read_contexts,
    "reference_contexts": cells.read_contexts,
}


def fits(name: Name, values: Sequence[Any], answers: Sequence[Any]) -> bool:
    """`answers` are the cells of a column that surely holds answers, if there is one."""
    texts: list[str] = []
    for value in values:
        try:
            texts += _READERS.get(name.field, list)(value)
        except (InputError, TypeError):
            if not name.vague and isinstance(value, str) and value.lstrip().startswith("["):
                return True  # a list that is cut off must be refused, and not passed over
            if name.field == "answer" and isinstance(value, list) and name.noun == "answer":
                return True
    if not texts:
        return not name.vague and all(isinstance(each, list | str) for each in values)
    if "contexts" in name.field:
        return any(_is_passage(each, strictly=name.vague) for each in texts)
    if not name.vague:
        return True
    if name.field == "answer" and all(isinstance(each, list) for each in values):
        return any(messages(each) for each in values)
    is_named_after = name.noun in ("answer", "response")  # as `response_model` is
    if answers and not is_named_after and _are_short([str(each) for each in answers]):
        return name.by_system or name.field != "answer"  # then 1240 or "no" may be an answer
    is_constant = len(texts) > 1 and len(set(texts)) == 1 and length(texts[0]) < 4
    are_records = all(isinstance(cells.unprinted(each), dict) for each in texts)
    return not (is_constant or are_records or _are_short(texts))


def _are_short(texts: Sequence[str]) -> bool:
    return all(_NOT_WORDS.fullmatch(t.strip()) or _LABEL.fullmatch(t) for t in texts)


def _is_passage(text: str, *, strictly: bool) -> bool:
    """And not an id, a title or a citation."""
    if 80 * len(_FILE.findall(text)) > len(text) and not _ENDS_A_SENTENCE.search(text):
        return False
    if not strictly:
        return not (_NOT_WORDS.fullmatch(text) or re.fullmatch(r"(?a)\w+_\w+", text))
    words = length(text)
    return words >= 16 or (words >= 3 and bool(_ENDS_A_SENTENCE.search(text)))
