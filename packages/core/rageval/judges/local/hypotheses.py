"""A claim, worded so that an entailment model can read it alone."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from rageval.text.claims import Claim, ReadClaim, in_scope
from rageval.text.clauses import bare_yes_or_no, is_fragment
from rageval.text.filler import may_decline
from rageval.text.follow_ups import new_in
from rageval.text.words import is_chinese, length, terms

_ASKING = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|had) "
    r"|请问|是否|[吗么]?[?？]\s*$|(.)[不没](?=\1)",
    re.IGNORECASE,
)
_IN_A_VALUE = re.compile(r"://|\d ?/ ?\d{1,3}\b(?! [A-Z])|\b[A-Z]+/[A-Z]+\b")
_NAME = re.compile(r"[A-Z].* [A-Z]\S*")
_POINTS = re.compile(r"in (?:this|that|your) case|[这那]种情况", re.IGNORECASE)
_ANNOUNCES = re.compile(r"如下|\b(?:here|follow\w+|below)\b", re.IGNORECASE)
_BINDS = re.compile(
    r"\b(?:if|when|before|after|within|must|required?)\b|必须|如果|[前后时内]$", re.IGNORECASE
)
_LONGEST_ALTERNATIVE, _LONGEST_LABEL = 16, 7


@dataclass(frozen=True)
class Hypothesis:
    """`own` is the part of `text` whose words must be found in the passages."""

    text: str
    own: str
    denied: bool = False
    fragment: bool = False
    background: str = ""
    """Words that tell which of two like statements is meant."""


def hypothesis(claim: Claim, question: str, known: Container[str], *, is_reply: bool) -> Hypothesis:
    """A claim that `is_reply` all by itself, such as "1871" or "No", needs its question.

    `known` has the passages' terms.
    """
    text, background = claim.text, question
    if is_reply and question and (agrees := bare_yes_or_no(text)) is not None:
        statement = _ASKING.sub("", question)
        return Hypothesis(statement, statement, denied=not agrees)
    if isinstance(claim, ReadClaim):
        background = f"{question} {claim.before}"
        if claim.is_cell:
            background += " " + " ".join(claim.scope)
        elif claim.scope:
            # A heading of the answer's own making, such as "Key points", would never be entailed.
            alone = text.removeprefix(in_scope(claim.scope, ""))
            stands = not is_fragment(alone)
            scope = tuple(
                s for s in claim.scope if (not stands and s == claim.scope[-1]) or _limits(s, known)
            )
            text = in_scope(scope, alone)
        is_reply = is_reply or not (claim.before or claim.scope)
    if is_reply and question and (is_fragment(text) or len(terms(text)) < 3 or _POINTS.match(text)):
        return as_reply(text, question)
    return Hypothesis(text, text, background=background)


def following(stated: Hypothesis, question: str, whole: str, *, is_first: bool) -> Hypothesis:
    """A reply to a follow-up, of which `whole` has the earlier question too.

    "It is $6" is about the children of "And for children?", and not about the adults before them.
    """
    stated, new = replace(stated, background=f"{whole} {stated.background}"), new_in(question)
    if not (new and is_first) or stated.denied or set(terms(new)) <= set(terms(stated.own)):
        return stated
    joint = "，" if is_chinese(new) else ": "
    return replace(stated, text=f"{new[0].upper()}{new[1:]}{joint}{stated.own}")


def _limits(heading: str, known: Container[str]) -> bool:
    """Whether a statement that can stand alone means something else under this heading."""
    if _BINDS.search(heading) or may_decline(heading):
        return True
    is_label = length(heading) <= _LONGEST_LABEL and not _ANNOUNCES.search(heading)
    return is_label and any(term in known or term[0].isdigit() for term in terms(heading))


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
