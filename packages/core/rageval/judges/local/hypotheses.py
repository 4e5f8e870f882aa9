"""A claim, worded so that an entailment model can read it alone."""

import re
from dataclasses import dataclass

from rageval.text.claims import bare_yes_or_no, is_fragment
from rageval.text.words import length, terms

_ASKING = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|had) "
    r"|请问|是否|[吗么]?[?？]\s*$|(.)[不没](?=\1)",
    re.IGNORECASE,
)
_IN_A_VALUE = re.compile(r"://|\d ?/ ?\d{1,3}\b(?! [A-Z])|\b[A-Z]+/[A-Z]+\b")
_NAME = re.compile(r"[A-Z].* [A-Z]\S*")
_LONGEST_ALTERNATIVE = 16


@dataclass(frozen=True)
class Hypothesis:
    """`own` is the part of `text` whose words must be found in the passages."""

    text: str
    own: str
    denied: bool = False
    fragment: bool = False


def hypothesis(claim: str, replying_to: str | None = None) -> Hypothesis:
    """A claim that is a whole reply, such as "1871" or "No", needs its question."""
    if replying_to and (agrees := bare_yes_or_no(claim)) is not None:
        statement = _ASKING.sub("", replying_to)
        return Hypothesis(statement, statement, denied=not agrees)
    if replying_to and is_fragment(claim):
        return as_reply(claim, replying_to)
    return Hypothesis(claim, claim)


def as_reply(claim: str, question: str) -> Hypothesis:
    return Hypothesis(after_question(claim, question), claim, fragment=True)


def after_question(reply: str, question: str) -> str:
    return f"{question.rstrip('?？ ')[-300:]}? {reply}"


def alternatives(ground_truth: str) -> list[str]:
    """The accepted answers of a ground truth such as "eighth/the eighth season", or else none.

    A slash is part of a value, as in "120/80 mmHg", unless something shows a list: spaces around
    it, a part that restates another, or two names of several words.
    """
    parts = [part.strip() for part in ground_truth.split("/")]
    if len(parts) == 1 or not all(0 < length(part) <= _LONGEST_ALTERNATIVE for part in parts):
        return []
    is_sentence = ground_truth.rstrip().endswith((".", "。")) and length(parts[0]) > 3
    words = [word for part in parts for word in set(terms(part))]
    listed = (
        ground_truth.count(" / ") == len(parts) - 1
        or len(set(words)) < len(words)
        or sum(bool(_NAME.fullmatch(part)) for part in parts) > 1
    )
    return parts if listed and not (is_sentence or _IN_A_VALUE.search(ground_truth)) else []
