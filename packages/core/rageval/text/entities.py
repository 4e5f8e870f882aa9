"""Names and numbers in a text, found by rule and, for Chinese, by a dictionary of word classes."""

import re
from functools import lru_cache

from rageval.text.markup import HIDDEN, Masked
from rageval.text.words import folded, is_chinese, terms

_CAPITALISED = r"(?:[A-Z][\w&-]*|[A-ZÀ-Þ][^\W\d_]+)"
_NAME = re.compile(rf"(?<!\w){_CAPITALISED}(?: (?:of |de |von |van )?{_CAPITALISED})*")
_LATIN = re.compile(r"[A-Za-z][A-Za-z0-9-]+(?: [A-Z][A-Za-z0-9-]*)*")
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(?:[.,:]\d+)*")
_TITLE = re.compile("《([^》]{1,40})》")
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\s\"'“*#>\-]*\Z")
_NAME_CLASSES = {"nr", "nrt", "nrfg", "ns", "nt", "nz", "x"}
"""People, places, organisations, other proper nouns, and words that the dictionary lacks."""


def entities(text: str) -> list[str]:
    """Each name and number once. A sentence's first word is a name only if a verb follows it."""
    text = Masked(text).text.replace(HIDDEN, "")
    names = _chinese_names(text) if is_chinese(text) else _capitalised(text)
    return list({folded(each): each for each in (*names, *_NUMBER.findall(text))}.values())


def mentions(text: str, entity: str) -> bool:
    """Whether the text has the entity's words in a row, whatever their case or endings."""
    if is_chinese(entity):
        return "".join(folded(entity).split()) in "".join(folded(text).split())
    if wanted := terms(entity):
        return f" {' '.join(wanted)} " in _in_terms(text)
    return bool(re.search(rf"\b{re.escape(entity)}\b", text))


@lru_cache(maxsize=64)
def _in_terms(text: str) -> str:
    return f" {' '.join(terms(text))} "


def _capitalised(text: str) -> list[str]:
    names = []
    for found in _NAME.finditer(text):
        words = found[0].split(" ")
        opens = _SENTENCE_START.search(text[max(0, found.start() - 8) : found.start()])
        if opens and not terms(words[0]):
            words = words[1:]
        elif opens and len(words) == 1 and words[0].istitle():
            after = text[found.end() : found.end() + 12]
            words = (
                words if re.match(r"\.?$|['’]s |,| (?:is|was|has|had|and|\w+ed)\b", after) else []
            )
        if words and words != ["I"]:
            names.append(" ".join(words))
    return names


def _chinese_names(text: str) -> list[str]:
    import rjieba

    tagged = rjieba.tag(_TITLE.sub("，", text))
    words = [w for w, kind in tagged if kind in _NAME_CLASSES and len(w) > 1 and is_chinese(w)]
    return [*_TITLE.findall(text), *words, *_LATIN.findall(text)]
