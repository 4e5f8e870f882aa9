"""Clause-sized claims with their character spans, found by rule.

An entailment model accepts a sentence of which one clause is true, so clauses are the unit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from rageval.text.filler import CITATION, COURTESY, OPENING, REFUSAL
from rageval.text.sentences import Span, sentences, trimmed
from rageval.text.words import is_chinese, length, terms


@dataclass(frozen=True)
class Claim:
    """A statement to check. `text` may add a subject that the words at `span` leave out."""

    text: str
    span: Span


_MARKER = re.compile(
    r"(?:[-*•·>+]\s+|•|#{1,6} |\**(?:step )?\d{1,2}(?:[.):]\**\s+|[、）]|\.(?=[\u4e00-\u9fff]))"
    r"|[(（]\d{1,2}[)）]\s*|[一二三四五六七八九十]、)+",
    re.IGNORECASE,
)
_HEADING = re.compile(r"#{1,6} .*|(?:\d+\. )?\*\*[^*]+\*\*:?|```\w*")
_AUXILIARY = (
    r"(?:is|are|was|were|has|have|had|can|cannot|could|will|would|may|must|should|does|did)"
)
_SUBJECT_WORD = r"(?:it|they|he|she|you|we|there|this|these|its|their|his|her)"
_JOINT = re.compile(
    r"[;；]\s*(?:(?:and|but|however,) )?"
    r"|, (?:and then|and|but|yet|so(?! that)|while|whereas|then|although|though|which|who) "
    rf"| (?:and|but) (?=(?:also )?{_AUXILIARY}\b|(?:it|they|he|she) )"
    r"|，\s*(?:并且|而且|但是|同时|并(?![不非未没])|且|但|而)?|,\s*(?=[\u4e00-\u9fff])"
)
_DEPENDENT = re.compile(
    r"(?:if|when|whenever|unless|once|after|before|to|because|since|although|while)\b"
    r"|如果|若|假如|只要|只有|除非|当(?![地前])|由于|因为|为了|虽然|尽管|随着|通过|根据|对于|除了|无论"
    r"|经过|作为|自从|至于|关于|一旦|即使|即便|哪怕|不管|不论|既然|按照|基于",
    re.IGNORECASE,
)
_ADVERBIAL_ZH = re.compile(
    r"(?:^[但而]?[在从对].{1,10}|[时后前中]|^[\d年月日 ]+"
    r"|情况下|方面|来说|而言|以来|表示|认为|指出|显示|称|是|意味着|首先|其次)$"
)
_SUBJECT = re.compile(
    r"((?:[\w'’.-]+ ){1,7}?)(?:(?:also|never|no longer|not|rarely|seldom|hardly|\w+n't) )?"
    rf"(?:{_AUXILIARY}|(?<=\w )[a-z]{{3,}}ed"
    r"|[a-z]{3,}s(?= (?:a|an|the|\d)))\b"
)
_STARTS_WITH_VERB = re.compile(
    rf"(?:also )?(?:{_AUXILIARY}|[a-z]{{2,}}ed|[a-z]{{3,}}s(?= (?:a|an|the|\d)))\b"
)
_HAS_VERB = re.compile(
    rf"\b(?:{_AUXILIARY}|{_SUBJECT_WORD}|[a-z]{{3,}}ed)\b|\w+s (?:a|an|the|at|on|\d)"
)
_SUBJECT_ZH = re.compile(r"(.{2,12}?)(?:是|位于|建于|成立于|拥有|具有|每[周天日年月]|于\d)")
_NEGATION_ZH = re.compile(r"[并也从绝]?(?:不[仅只但再]?|不一定|不完全|没有?|未必?)$")
_NO_SUBJECT_ZH = re.compile(
    r"是|位于|建于|成立于|拥有|具有|共有|可以|能够|人口|面积|高\d|藏书|全长"
)
_FIGURE = re.compile(r"(?<![A-Za-z])\d")
_ELLIPSIS = re.compile(rf"\b(?:{_AUXILIARY}|do)(?: not|n't| too)?\W*$")
_YES_OR_NO = re.compile(
    rf"(?:(?P<yes>yes|yep|是的?|对的?|可以|能|有|会)|no|nope|否|不[是对能会行]?|不可以|没有)"
    rf"(?:, {_SUBJECT_WORD} (?:{_AUXILIARY}|do)(?: not|n?'t)?)?[.!。！]?",
    re.IGNORECASE,
)
_BRACKETS = {"(": 1, "（": 1, "“": 1, "《": 1, ")": -1, "）": -1, "”": -1, "》": -1}
_EDGE = ",;，；.。!！*"


def split_claims(text: str) -> list[Claim]:
    """The claims in a text. Headings, lead-ins, questions, courtesies and refusals are none."""
    plain = text.replace("’", "'")
    spans = sentences(plain)
    if bare_yes_or_no(plain) is not None:
        return [Claim(text.strip(), trimmed(text, (0, len(text)), _EDGE))]
    claims: list[Claim] = []
    for number, span in enumerate(spans, 1):
        start, end = span
        if number < len(spans) and _introduces(plain[start:end]):
            continue
        for prefix in (_MARKER, OPENING):
            if found := prefix.match(plain, start, end):
                start = found.end() if terms(plain[found.end() : end]) else start
        claims += _clause_claims(plain, start, end)
    return claims


def is_refusal(text: str) -> bool:
    """Whether the text says that it cannot answer, and claims nothing."""
    return bool(REFUSAL.search(text.strip().replace("’", "'"))) and not split_claims(text)


def opening_refusal(text: str) -> str | None:
    """The words with which the text says that it cannot answer, if no claim comes before them."""
    plain = text.replace("’", "'")
    for start, end in sentences(plain):
        if found := REFUSAL.search(sentence := plain[start:end]):
            claims = split_claims(sentence)
            return None if claims and claims[0].span[1] <= found.start() else text[start:end]
        if split_claims(sentence):
            break
    return None


def bare_yes_or_no(text: str) -> bool | None:
    """True for a yes and False for a no that says nothing more; otherwise None."""
    found = _YES_OR_NO.fullmatch(text.strip())
    return bool(found["yes"]) if found else None


def is_fragment(claim: str) -> bool:
    """Whether a claim, such as "1871", means nothing without its question."""
    return length(claim) <= (3 if is_chinese(claim) else 5) and not _HAS_VERB.search(claim.lower())


def _introduces(sentence: str) -> bool:
    if _HEADING.fullmatch(sentence):
        return True
    # A lead-in that states a figure is a claim as well: "There are 12 stops:".
    rest = CITATION.sub("", OPENING.sub("", _MARKER.sub("", sentence, count=1), count=1))
    return sentence.rstrip("*").endswith((":", "：")) and not _FIGURE.search(rest)


def _clause_claims(text: str, start: int, end: int) -> Iterator[Claim]:
    if text[start:end].endswith(("?", "？")) or COURTESY.match(text[start:end]):
        return
    lender = None
    for whole in _clauses(text, start, end):
        span = trimmed(text, whole, _EDGE)
        clause = CITATION.sub("", text[slice(*span)]).replace("**", "").strip(_EDGE + " ")
        if OPENING.fullmatch(clause) and length(clause) > 2:
            continue
        if not length(clause) or REFUSAL.search(clause) or COURTESY.match(clause):
            continue
        stop = "。" if is_chinese(clause) else "."
        relative = text.endswith((", which ", ", who "), 0, span[0])
        stated = f"This {clause}" if relative else _with_subject(clause, lender)
        yield Claim(stated + stop, span)
        # An English clause that opens with no verb has a subject of its own, to lend in its turn.
        if lender is None or not (
            relative or is_chinese(clause) or _STARTS_WITH_VERB.match(clause)
        ):
            lender = clause


def _clauses(text: str, start: int, end: int) -> Iterator[Span]:
    joints = [(m.start(), m.end()) for m in _JOINT.finditer(text, start, end)]
    for (cut, resume), (following, _) in pairwise([*joints, (end, end)]):
        if _separable(text[start:cut], text[cut:resume], text[resume:following]):
            yield start, cut
            start = resume
    yield start, end


def _separable(left: str, joint: str, right: str) -> bool:
    """Whether both sides of a joint can be checked apart without changing what they say."""
    if sum(_BRACKETS.get(char, 0) for char in left) > 0 or left.count('"') % 2:
        return False
    if COURTESY.match(left) or REFUSAL.search(right):
        return True
    if REFUSAL.search(left):
        return any(word in joint for word in ("but", "however", "though", "但", ";", "；"))
    if min(length(left), length(right)) < 2:
        return False
    if joint[0] in ";；":
        return True
    if is_chinese(left):
        last = re.split("[，,]", left)[-1].strip()
        return length(left) >= 2.5 and not (_DEPENDENT.match(last) or _ADVERBIAL_ZH.search(last))
    if (_DEPENDENT.match(left) and "," not in left) or _ELLIPSIS.search(right):
        return False
    if joint.strip(", ") in ("which", "who"):  # only a relative clause that ends the sentence
        return bool(_HAS_VERB.search(left)) and "," not in right
    if joint == ", and " and "," in left:  # perhaps only the last item of a list
        return bool(re.match(rf"{_SUBJECT_WORD}\b|{_AUXILIARY}\b", right))
    return length(left) >= 3


def _with_subject(clause: str, lender: str | None) -> str:
    """The clause with the subject of an earlier one, if it has none of its own."""
    if lender is None:
        return clause
    if is_chinese(lender):
        subject = _SUBJECT_ZH.match(lender) if _NO_SUBJECT_ZH.match(clause) else None
    else:
        main = lender.partition(", ")[2] if _DEPENDENT.match(lender) else lender
        subject = _SUBJECT.match(main) if _STARTS_WITH_VERB.match(clause) else None
    # The earlier clause's negation is no part of its subject, and would reverse this one.
    return _NEGATION_ZH.sub("", subject[1]) + clause if subject else clause
