"""A claim, worded so that an entailment model can read it alone."""

import re
from dataclasses import dataclass

from rageval.text.claims import bare_yes_or_no, is_fragment
from rageval.text.words import length

_ASKING = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|had) "
    r"|请问|是否|[吗么]?[?？]\s*$|(.)[不没](?=\1)",
    re.IGNORECASE,
)
_OR = re.compile(r"(?<!\band)(?<!\b\d)(?<!\b\d\d)\s*/\s*|(?<=\d)\s*/\s*(?!\d{1,4}\b(?! ))")
_NO_ALTERNATIVES = re.compile(
    r"://|^/|\b(?:km|m|mg|kg|g|mi|[kmg]b(?:it)?|per)/|[元米里克]/|[.。] \w+ \w+ \w+ \w+",
    re.IGNORECASE,
)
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
    """The accepted answers of a ground truth such as "eighth/the eighth season", or else none."""
    parts = [part.strip() for part in _OR.split(ground_truth)]
    short = all(0 < length(part) <= _LONGEST_ALTERNATIVE for part in parts)
    is_sentence = ground_truth.rstrip().endswith((".", "。")) and length(parts[0]) > 3
    listed = len(parts) > 1 and short and not (is_sentence or _NO_ALTERNATIVES.search(ground_truth))
    return list(dict.fromkeys(parts)) if listed else []
