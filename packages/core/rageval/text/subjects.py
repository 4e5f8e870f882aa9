"""Who or what a clause is about, so that a later one can be worded without its pronoun."""

import re

from rageval.text.clauses import AUXILIARY, CONDITIONAL, DEPENDENT
from rageval.text.words import is_chinese, terms

_ADVERB = r"(?:also|never|no longer|not|only|still|then|\w+ly)"
_VERB = re.compile(rf"{AUXILIARY}(?:n't)?|won't|can't|do(?:n't)?|[a-z]{{3,}}ed")
_THIRD_PERSON = re.compile(r"[a-z]{2,}[^su']s")
_STARTS_WITH_VERB = re.compile(
    rf"(?:{_ADVERB} )?(?:{AUXILIARY}(?:n't)?|[a-z]{{2,}}ed|[a-z]{{3,}}s(?= (?:a|an|the|at|on|in"
    r"|with|for|[\d$€£])))\b"
)
_NO_SUBJECT = re.compile(
    r"(?:i|you|we|it|they|he|she|there|this|that|these|here|what|please|to)\b(?! (?-i:[A-Z]))",
    re.IGNORECASE,
)
_PRONOUN = re.compile(
    r"(?:(?P<owner>its|their|his|her)|it|they|he|she|th(?:at|is) one)(?:(?P<short>'s|'re|'ll)|"
    r"(?= ))"
    r"|(?:它们?|他们|她们|[他她]|其(?![中他它余次实]))",
    re.IGNORECASE,
)
_EMPTY_IT = re.compile(
    r"it(?:'s| is| was| would be| may be) (?:\w+ ){1,2}(?:to|that|whether)\b|it (?:depends|seems"
    r"|looks|appears|takes)",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<=\w )(?:the )?[A-Z]\w+(?: [A-Z\d][\w-]*)*")
_PREDICATE_ZH = re.compile(
    "[是为有可能会需要须应在于由不没还也都只最每已将并从]$|[不只还也可]?(?:是|能|可以|需要|支持"
    "|位于|建于|拥有|具有)"
    "|成立|必须|应当|包括|提供|属于|每[周天日年月]|最[高多长]|没有"
)


def subject_of(clause: str) -> str | None:
    if is_chinese(clause):
        return _subject_zh(clause.rpartition("，")[2])
    if ", " in clause and (DEPENDENT.match(clause) or CONDITIONAL.match(clause)):
        clause = clause.partition(", ")[2]
    words = re.sub(r" \([^()]*\)", "", clause.rpartition(": ")[2]).split()[:10]
    if _NO_SUBJECT.match(" ".join(words)):
        return None
    for at in range(1, len(words) - 1):
        word, after = words[at], words[at + 1]
        is_noun = _VERB.fullmatch(after) or after in ("of", "and") or not terms(words[at - 1])
        if (
            _VERB.fullmatch(word)
            or re.fullmatch(_ADVERB, word)
            or (_THIRD_PERSON.fullmatch(word) and not is_noun)
        ):
            subject = " ".join(words[:at])
            return subject if terms(words[at - 1]) and "," not in subject else None
    return None


def is_named(subject: str) -> bool:
    return bool(_NAME.search(subject))


def name_in(opening: str) -> str:
    """What a passage is about, if its first sentence begins with a label or a name."""
    label = re.match(r"([^:：。，,]{2,40})(?:：|: )|([\u4e00-\u9fff]{2,4})，", opening)
    if label and (opening[0].isalpha() or opening[0] in "《“") and not DEPENDENT.match(opening):
        return label[1] or label[2]
    subject = subject_of(re.split("[，；]", opening)[0]) or ""
    return subject if (is_named(subject) or is_chinese(subject)) and subject[0].isalpha() else ""


def named_in(question: str) -> str | None:
    """The one thing that a question names, if it names just one."""
    found = [] if is_chinese(question) else _NAME.findall(question[:600])
    return str(found[0]) if len(found) == 1 else None


def with_referent(clause: str, subject: str | None) -> str:
    """The clause with `subject` in place of the pronoun that opens it."""
    found = _PRONOUN.match(clause)
    if not (found and subject) or _EMPTY_IT.match(clause):
        return clause
    if is_chinese(found[0]):
        return subject + clause[found.end() :]
    is_plural = " and " in subject or bool(_THIRD_PERSON.fullmatch(subject.split()[-1].lower()))
    if is_plural != found[0].lower().startswith(("they", "their")):
        return clause
    verb = {"'s": " is", "'re": " are", "'ll": " will"}.get(found["short"] or "", "")
    return subject + ("'s" if found["owner"] else verb) + clause[found.end() :]


def with_subject(clause: str, subject: str | None) -> str:
    """The clause with the subject of an earlier one in its sentence, if it has none of its own."""
    if subject and is_chinese(clause):
        import rjieba

        opens = _PREDICATE_ZH.match(rjieba.cut(clause[:20])[0]) or re.match(
            "人口|面积|全长|同比|占", clause
        )
        return subject + clause if opens else clause
    return f"{subject} {clause}" if subject and _STARTS_WITH_VERB.match(clause) else clause


def refers_back(sentence: str) -> bool:
    return bool(_PRONOUN.match(sentence) or re.match(r"Th(?:is|ese|at|ose)\b|[该这此]", sentence))


def _subject_zh(clause: str) -> str | None:
    import rjieba

    words, has_noun = "", False
    for word, kind in rjieba.tag(clause.rpartition("：")[2][:40]):
        if _PREDICATE_ZH.match(word) or word in ("，", "、"):
            is_whole = (
                (has_noun or words == "它") and 0 < len(words) <= 14 and words[-1] not in "的后前时"
            )
            return (
                words
                if is_whole and word not in "，、" and not re.match("人口|面积", words)
                else None
            )
        if not words and kind == "v":
            return None
        words, has_noun = words + word, has_noun or kind.startswith(("n", "eng"))
    return None
