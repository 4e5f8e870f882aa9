"""Finds the few statements, in passages of any length, that bear on a claim."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rageval.text.facts import Fact, facts
from rageval.text.quantities import Quantity, quantities
from rageval.text.sentences import sentences
from rageval.text.subjects import is_named, name_in, refers_back, subject_of, with_referent
from rageval.text.values import is_given
from rageval.text.words import length, terms

_SHORT, _MOST_CELLS = 240, 4
_COMMON = 200
"""A term in more statements than this says little, and following it would make search quadratic."""
_INHERITED = 0.8
"""What a word of the title or of the passage's subject counts for, beside a statement's own."""


@dataclass(frozen=True)
class Statement:
    """A sentence, or all the cells of a row."""

    passage: int
    parts: tuple[str, ...]
    title: str
    is_row: bool
    terms: frozenset[str]
    inherited: frozenset[str]
    name: str = ""
    """Of its row, or of the thing that its passage describes."""
    heads: str = ""
    """The title of the statement that follows it."""
    family: str = ""

    @property
    def text(self) -> str:
        return " ".join(self.parts)

    @property
    def is_title(self) -> bool:
        return length(self.text) <= 8 and self.text.rstrip(".。:：") in self.heads

    def about(self, wanted: Mapping[str, float]) -> str:
        """Of a long row, only the cells that bear most on these terms."""
        if len(self.parts) <= _MOST_CELLS or not wanted:
            return self.text
        own = [set(terms(part)) for part in self.parts]
        shared = set.intersection(*own)
        bearing = [sum(wanted.get(term, 0) for term in each - shared) for each in own]
        best = sorted(range(len(own)), key=lambda at: -bearing[at])
        kept = [at for at in best[: 2 * _MOST_CELLS] if bearing[at]]
        return " ".join(self.parts[at] for at in sorted({*kept, *best[:_MOST_CELLS]}))


class PassageIndex:
    """Every statement of some passages, searchable by its words. Nothing is left out."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.statements = [s for at, each in enumerate(passages) for s in _statements(at, each)]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for at, statement in enumerate(self.statements):
            for term in statement.terms | statement.inherited:
                self._holders[term].append(at)

    def __contains__(self, term: object) -> bool:
        return term in self._holders

    def rarity(self, term: str) -> float:
        return math.log(1 + len(self.statements) / len(self._holders.get(term) or [0]))

    def giving(self, value: Quantity) -> list[int]:
        """The statements that have this value, in any spelling."""
        return [at for at, given in self._values if is_given(value, given)]

    @cached_property
    def _values(self) -> list[tuple[int, tuple[Quantity, ...]]]:
        found = enumerate(quantities(f"{each.title} {each.text}") for each in self.statements)
        return [(at, given) for at, given in found if given]

    def weight(self, wanted: Mapping[str, float]) -> float:
        return sum(weight * self.rarity(term) for term, weight in wanted.items())

    def matches(self, wanted: Mapping[str, float]) -> dict[int, float]:
        """For each statement that has any of these weighted terms, the share that it has."""
        weights = {term: weight * self.rarity(term) for term, weight in wanted.items()}
        total = sum(weights.values()) or 1
        found: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for at in self._holders.get(term, [])[:_COMMON]:
                found[at] += (
                    weight / total * (1 if term in self.statements[at].terms else _INHERITED)
                )
        return found

    def quote(self, chosen: Iterable[int], about: Mapping[str, float] | None = None) -> str:
        """The statements in reading order, each after its title and any that it points back to."""
        wanted = set(chosen)
        for at in sorted(wanted):
            if self.neighbour(at, -1) is not None and refers_back(self.statements[at].text):
                wanted.add(at - 1)
        parts: dict[str, None] = {}
        for each in (self.statements[at] for at in sorted(wanted)):
            text = each.about(about or {})
            is_said = each.is_row or any(each.name in part for part in (*parts, text))
            title = each.title or ("" if is_said else each.name)
            parts |= dict.fromkeys(map(_closed, filter(None, (title, text))))
        return " ".join(parts)

    def neighbour(self, at: int, step: int) -> int | None:
        """Rows are about different things, so they have no neighbours."""
        if 0 <= at + step < len(self.statements):
            one, other = self.statements[at], self.statements[at + step]
            if one.passage == other.passage and not (one.is_row or other.is_row):
                return at + step
        return None


def _closed(text: str) -> str:
    return text if text[-1] in ".。!?！？:：;；" else text + ("." if text[-1].isascii() else "。")


def _statements(number: int, passage: str) -> list[Statement]:
    groups: list[list[Fact]] = []
    for fact in facts(passage):
        if (
            groups
            and fact.row is not None
            and fact.row == groups[-1][0].row
            and len(groups[-1]) < 40
        ):
            groups[-1].append(fact)
        else:
            groups.append([fact])
    found: list[Statement] = []
    topic = subject = name = ""
    for group, following in zip(groups, [*groups[1:], [Fact("")]], strict=False):
        parts, first = tuple(each.text for each in group), group[0]
        if not (is_row := first.row is not None):
            parts = (with_referent(parts[0], subject),)
            new = subject_of(parts[0]) or ""
            # "It" goes on meaning the thing that was named, past sentences about its parts.
            subject = new if new and (is_named(new) or not is_named(subject)) else subject
            topic = topic or subject
            name = first.title or name or ("" if found else following[0].title or name_in(parts[0]))
        own = frozenset(terms(" ".join(parts)))
        inherited = frozenset(terms(first.title if is_row else f"{first.title} {topic} {name}"))
        called = first.name if is_row else name
        heads, family = following[0].title, first.family
        found.append(
            Statement(number, parts, first.title, is_row, own, inherited, called, heads, family)
        )
    return found


def windows(text: str, size: int) -> list[str]:
    """The whole text as runs of sentences, each of about `size` characters at most."""
    runs: list[list[int]] = []
    for start, end in sentences(text):
        if runs and end - runs[-1][0] <= size:
            runs[-1][1] = end
        else:
            runs.append([start, end])
    return [text[start:end] for start, end in runs]


def quoter(passage: str) -> Callable[[str], str]:
    """Gives the part of a passage to show as evidence for a claim."""
    if len(passage) <= _SHORT:
        return lambda claim: str(passage)
    index = PassageIndex([passage])

    def quote(claim: str) -> str:
        found = index.matches(wanted := dict.fromkeys(terms(claim), 1))
        return (
            index.quote([max(found, key=found.__getitem__)], wanted) if found else excerpt(passage)
        )

    return quote


def excerpt(passage: str) -> str:
    return str(passage) if len(passage) <= _SHORT else passage[: _SHORT - 1] + "…"
