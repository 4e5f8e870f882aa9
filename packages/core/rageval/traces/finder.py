"""Which of many texts a prompt may hold, without trying each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from rageval.text.sentences import sentences
from rageval.traces.shown import unescaped

_WORD = re.compile(r"[a-z0-9]+|(?=([^\W\da-z_]{2}))")
_FEW, _HEAD, _COMMON = 24, 40, 8


class Finder:
    """Each text is filed under the rarest word of each of its sentences, and of its start."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)
        self._filed: dict[str, set[int]] = defaultdict(set)
        if len(self._texts) <= _FEW:
            return
        holders = Counter(word for text in self._texts for word in set(_words(text)))
        for at, text in enumerate(self._texts):
            keys = [_rarest(text[a:b], holders) for a, b in sentences(text)]
            keys.append(
                _rarest(text.encode(errors="ignore")[:_HEAD].decode(errors="ignore"), holders)
            )
            rarest = _rarest(text, holders)
            for key in (rarest, *(each for each in keys if 0 < holders[each] <= _COMMON)):
                self._filed[key].add(at)

    def likely_in(self, prompt: str) -> list[str]:
        if len(self._texts) <= _FEW:
            return self._texts
        found = {at for word in {"", *_words(prompt)} for at in self._filed.get(word, ())}
        return [self._texts[at] for at in sorted(found)]


def _words(text: str) -> list[str]:
    """Runs of Latin letters and digits, and pairs of other letters."""
    return [each[0] or each[1] for each in _WORD.finditer(unescaped(text).casefold())]


def _rarest(text: str, holders: Counter[str]) -> str:
    # A word at either end may have been run together with what stands beside it.
    words = _words(text)
    inner = words[1 : None if not text[-1:].isalnum() else -1] or words
    return min(inner, key=lambda word: holders[word] or len(holders), default="")
