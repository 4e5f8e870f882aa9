"""Where a sentence can be cut without changing what either side says."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rageval.text.sentences import Span
from rageval.text.words import is_chinese, length

AUXILIARY = r"(?:is|are|was|were|has|have|had|can|cannot|could|will|would|may|must|should|does|did)"
_SUBJECT_WORD = r"(?:it|they|he|she|you|we|there|this|these|its|their|his|her)"
_JOINT = re.compile(
    r"[;；]\s*(?:(?:and|but|however,) )?"
    r"|, (?:and then|and|but|yet|so(?! that)|while|whereas|then|although|though|which|who) "
    rf"| (?:and|but) (?=(?:also )?{AUXILIARY}\b|(?:it|they|he|she) "
    rf"|[a-z]{{3,}}s (?:an? |the |[\d$€£])|the (?:\w+ ){{1,3}}(?:is|are) )"
    r"|，\s*(?:并且|而且|但是|不过|同时|并(?![不非未没])|且|但|而)?|,\s*(?=[\u4e00-\u9fff])"
)
_PAUSE = re.compile(
    r"[,;:](?=[\s\0]|[\u4e00-\u9fff])|[，；：—～~]+(?!\d)| [–-] (?![\d$])| (?=but (?:the|I|we)\b)|"
    r"(?<=[\u4e00-\u9fff])\0* [ \0]*(?=[\u4e00-\u9fff])"
)
_CONDITION = (
    r"(?:if|when|whenever|unless|once|as long as|provided|in case|for|on|in|under)\b"
    r"|如果?|若|假如|只要|只有|除非|一旦|对于|凡"
)
CONDITIONAL = re.compile(rf"(?:{_CONDITION})|.{{2,20}}(?:的话|[^小]时|的|情况下)$", re.IGNORECASE)
LIMITS = re.compile(
    r"(?:only|not|unless|except|provided|if|as long as)\b|或|前提|条件是|除非|仅限|只限|否则"
    r"|.{0,16}(?:除外|不在此[列限])|[方才就即便则]",
)
DEPENDENT = re.compile(
    r"(?:if|when|whenever|unless|once|after|before|to|because|since|although|while)\b"
    r"|如(?!今|下)|若|假如|只要|只有|除非|当(?![地前])|由于|因为|为了|虽然|尽管|随着|通过|根据"
    r"|对于|除了|无论"
    r"|等(?![级于候待])|每(?:[逾超满多少]|当)|经过|作为|自从|至于|关于|一旦|即使|即便|哪怕|不管"
    r"|不论|既然|按照|基于",
    re.IGNORECASE,
)
_ADVERBIAL_ZH = re.compile(
    r"(?:^[但而]?[在从对].{1,10}|(?<!小)时|[后前中内的]|的话|^[\d年月日 ]+"
    r"|情况下|方面|来说|而言|以来|表示|认为|指出|显示|称|是|意味着|首先|其次)$"
)
HAS_VERB = re.compile(
    rf"\b(?:{AUXILIARY}|{_SUBJECT_WORD}|[a-z]{{3,}}ed)\b|\ws (?:a|an|the|at|on|\d)"
)
_ELLIPSIS = re.compile(rf"\b(?:{AUXILIARY}|do)(?: not|n't| too)?\W*$")
_YES_OR_NO = re.compile(
    rf"(?:(?P<yes>yes|yep|是的?|对的?|可以|能|有|会)|no|nope|否|不[是对能会行]?|不可以|没有)"
    rf"(?:, {_SUBJECT_WORD} (?:{AUXILIARY}|do)(?: not|n?'t)?)?[.!。！]?",
    re.IGNORECASE,
)
_BRACKETS = {"(": 1, "（": 1, "“": 1, "《": 1, ")": -1, "）": -1, "”": -1, "》": -1}


def bare_yes_or_no(text: str) -> bool | None:
    """True for a yes and False for a no that says nothing more; otherwise None."""
    found = _YES_OR_NO.fullmatch(text.strip())
    return bool(found["yes"]) if found else None


def is_fragment(claim: str) -> bool:
    """Whether a claim, such as "1871", means nothing without its question."""
    return length(claim) <= (3 if is_chinese(claim) else 5) and not HAS_VERB.search(claim.lower())


def pieces(text: str, start: int, end: int) -> Iterator[Span]:
    """The stretches between commas, colons and dashes, each of which may be a courtesy."""
    for pause in _PAUSE.finditer(text, start, end):
        if not _is_open(text[start : pause.start()]):
            yield start, pause.start()
            start = pause.end()
    yield start, end


def clauses(text: str, start: int, end: int) -> Iterator[Span]:
    joints = [(m.start(), m.end()) for m in _JOINT.finditer(text, start, end)]
    for (cut, resume), (following, _) in pairwise([*joints, (end, end)]):
        left, right = (
            text[a:b].replace("\0", "").strip() for a, b in ((start, cut), (resume, following))
        )
        if _separable(left, text[cut:resume], right):
            yield start, cut
            start = resume
    yield start, end


def _is_open(text: str) -> bool:
    return sum(_BRACKETS.get(char, 0) for char in text) > 0 or text.count('"') % 2 == 1


def _separable(left: str, joint: str, right: str) -> bool:
    if _is_open(left) or min(length(left), length(right)) < 2 or LIMITS.match(right):
        return False
    if joint[0] in ";；" or (joint.endswith("而") and right[0] == "是"):
        return True
    if is_chinese(left):
        last = re.split("[，,：]", left)[-1].strip()
        return length(left) >= 2.5 and not (DEPENDENT.match(last) or _ADVERBIAL_ZH.search(last))
    if (DEPENDENT.match(left) and "," not in left) or _ELLIPSIS.search(right):
        return False
    if joint[0] == " " and re.match(r"\w+ing ", left) and not HAS_VERB.search(left):
        return False  # its verb is still to come
    if joint[0] == " " and re.search(
        r"\b(?:if|unless|provided|as long as|that|who|between)\b[^,]*$", left
    ):
        return False  # it may join two conditions
    if joint.strip(", ") in ("which", "who"):  # only a relative clause that ends the sentence
        return bool(HAS_VERB.search(left)) and "," not in right
    if joint == ", and " and "," in left:  # perhaps only the last item of a list
        return bool(re.match(rf"{_SUBJECT_WORD}\b|{AUXILIARY}\b", right))
    return length(left) >= 3
