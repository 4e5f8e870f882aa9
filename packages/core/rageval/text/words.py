"""Content words, numbers and names, in a form that can be compared across texts."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

_HAN = "\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_HAN}]+|\d+(?:,\d{{3}})*(?:\.\d+)?|[^\W\d_{_HAN}]+")
_HAN_CHAR = re.compile(f"[{_HAN}]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_ACCENT = re.compile("[\u0300-\u036f]")

_STOP_WORDS = frozenset(
    """a about additionally also an and another any are as at be because been being both but by
    can could did do does each finally for from further furthermore had has have he her here him
    his how however i if in include includes including into is it its just ll may me might
    moreover my next of on once or other our re s shall she should so some such t than that the
    their them then there therefore these they this those through thus to up us ve very was we
    well were what when where whether which while who whom whose why will with would you your
    """.split()
)
_OTHER_LANGUAGES = frozenset(
    """der das und ist nicht ein eine mit von le les est et une dans pour du el los las es que una
    por para il di che è não uma em het een niet och är yang""".split()
)
_STOP_HAN = re.compile("[的了吗呢啊]")
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""".split()
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_TENS = "thirty forty fifty sixty seventy eighty ninety".split()
_NUMBER_WORDS = {
    **{word: str(value) for value, word in enumerate(_UNITS)},
    **{word: str(30 + 10 * step) for step, word in enumerate(_TENS)},
    **{word: str(value) for value, word in enumerate(_ORDINALS, 1)},
    "twice": "2",
}

_stemmer_lock = threading.Lock()


def terms(text: str) -> list[str]:
    """Stemmed words without the commonest ones, numbers, and pairs of Chinese characters."""
    found: list[str] = []
    for token in _TOKEN.findall(folded(text)):
        if _HAN_CHAR.match(token):
            for run in filter(None, _STOP_HAN.split(token)):
                found += [run[at : at + 2] for at in range(max(1, len(run) - 1))]
        elif token[0].isdigit():
            found.append(_number(token))
        elif token not in _STOP_WORDS:
            found.append(_NUMBER_WORDS.get(token) or _stem(token))
    return found


def folded(text: str) -> str:
    """The text without differences of case, width or accent."""
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()


def same_text(one: str, other: str) -> bool:
    """Whether two texts differ only in case, spacing or a final stop."""
    first, second = (
        " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。")
        for text in (one, other)
    )
    return first == second


def is_chinese(text: str) -> bool:
    return len(_HAN_CHAR.findall(text)) > len(_LATIN_WORD.findall(text)) / 2


def is_english(texts: Sequence[str]) -> bool:
    """Whether nothing in the texts points to another language. A few foreign names do not."""
    words = [word for text in texts for word in _TOKEN.findall(text[:2000].lower())]
    foreign = sum(word in _OTHER_LANGUAGES or not word.isascii() for word in words)
    english = sum(word in _STOP_WORDS for word in words)
    return foreign <= english / 4 and not any(is_chinese(text[:2000]) for text in texts)


def length(text: str) -> float:
    """Length in words, where a Chinese character counts as half a word."""
    return sum(len(t) / 2 if _HAN_CHAR.match(t) else 1 for t in _TOKEN.findall(text))


def _number(token: str) -> str:
    whole, _, fraction = token.replace(",", "").partition(".")
    return f"{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".rstrip(".")


@cache
def _stemmer() -> Any:
    import snowballstemmer  # it imports every language's

    return snowballstemmer.stemmer("english")


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    stemmer = _stemmer()
    with _stemmer_lock:  # the stemmer keeps its work in progress on itself
        return str(stemmer.stemWord(word)) if len(word) < 40 else word
