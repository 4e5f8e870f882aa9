"""Which of several like things a claim is about: two plans, say, or the rows of a table.

A fact about one of them is no support for the same words about another.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rageval.text.markers import FILE, URL
from rageval.text.passages import PassageIndex
from rageval.text.words import is_chinese, length, terms

COMPARES = re.compile(
    r"\b(?:than|both|neither|either|each|all|every|only|same|versus|vs|differ\w*|compar\w+|former"
    r"|latter"
    r"|other|others|whereas|too|most|least|more|less|[a-z]{3,}est|(?:is|are|the) [a-z]{2,}er)\b"
    r"|比|更|最(?![高低多少长短晚早迟后近])|[两三][者个位款种家]|[前后]者|唯一|相同|一样|不同"
    r"|[各其]\w",
    re.IGNORECASE,
)
_FILE = re.compile(f"{FILE}|{URL}")
_MOST_PASSAGES, _LONGEST_NAME = 30, 7
_ALIKE = 0.12
"""The share of their words that two passages have in common, if they describe like things."""


@dataclass(eq=False)
class _Thing:
    name: frozenset[str]
    table: object
    marks: frozenset[str] = frozenset()
    """The words of its name that none of its likes has."""
    statements: list[int] = field(default_factory=list)
    words: set[str] = field(default_factory=set)


class Focus:
    """Follows an answer from claim to claim, starting at its question."""

    def __init__(self, index: PassageIndex, question: str) -> None:
        self._index = index
        things: dict[object, _Thing] = {}
        for at, each in enumerate(index.statements):
            if each.is_row or (
                0 < length(each.name) <= _LONGEST_NAME and not _FILE.search(each.name)
            ):
                key = each.passage if each.is_row else None, each.name
                table = (each.passage, each.title, each.family) if each.is_row else None
                thing = things.setdefault(key, _Thing(frozenset(terms(each.name)), table))
                thing.statements.append(at)
                thing.words |= each.terms
        self._groups = _groups(list(things.values()))
        self._named: dict[str, list[tuple[int, _Thing]]] = defaultdict(list)
        for number, group in enumerate(self._groups):
            count = Counter(term for name in {each.name for each in group} for term in name)
            for thing in group:
                thing.marks = frozenset(each for each in thing.name if count[each] == 1)
                for term in thing.marks:
                    self._named[term].append((number, thing))
        self._meant: dict[int, set[_Thing]] = {}
        self.others(question)

    def others(self, claim: str) -> set[int]:
        """The statements about the likes of what this claim, or the last to name one, is about."""
        words, named = set(terms(claim)), defaultdict[int, set[_Thing]](set)
        for term in words:
            for number, thing in self._named.get(term, ()):
                # A row called "Zone 3" is not named by "3 days".
                is_whole = not term[0].isdigit() or len(thing.name & words) >= min(
                    len(thing.name), 2
                )
                if is_whole and 2 * len(thing.marks & words) >= len(thing.marks):
                    named[number].add(thing)
        if COMPARES.search(claim):  # the thing that it is compared with is a passing mention
            named.update({n: named[n] | each for n, each in self._meant.items() if n in named})
        self._meant |= named
        return {
            at
            for number, meant in self._meant.items()
            for thing in self._groups[number]
            if thing not in meant and not _is_described(thing, meant, words, is_chinese(claim))
            for at in thing.statements
        }


def _is_described(thing: _Thing, meant: set[_Thing], words: set[str], in_pairs: bool) -> bool:
    """Enough words that are its alone pick a thing out, with no mention of its name."""
    own = (words & thing.words).difference(*(each.words for each in meant))
    return len(own) > (5 if in_pairs else 2) and not any(words & each.marks for each in meant)


def _groups(things: Sequence[_Thing]) -> list[list[_Thing]]:
    tables: dict[object, list[_Thing]] = defaultdict(list)
    for thing in things:
        tables[thing.table].append(thing)
    groups: list[list[_Thing]] = []
    for thing in tables.pop(None, [])[:_MOST_PASSAGES]:
        alike = next((g for g in groups if any(_are_alike(thing, each) for each in g)), None)
        groups.append([thing]) if alike is None else alike.append(thing)
    return [each for each in (*groups, *tables.values()) if len(each) > 1]


def _are_alike(one: _Thing, other: _Thing) -> bool:
    first, second = one.words - one.name, other.words - other.name
    shared = len(first & second) / (max(len(first), len(second)) or 1)
    return shared >= (_ALIKE if one.name & other.name else 1.6 * _ALIKE)
