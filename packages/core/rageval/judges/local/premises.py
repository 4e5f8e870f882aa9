"""Chooses what an entailment model reads: the statement closest to a claim, and what goes with it.

More is added only from the same passage, or from one that holds a thing which the claim names and
the first does not. Each passage that is quoted gives its closest statements, which may refute.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from rageval.judges.local.hypotheses import Hypothesis
from rageval.text.focus import COMPARES
from rageval.text.passages import PassageIndex
from rageval.text.quantities import quantities
from rageval.text.words import length, terms

_VALUE, _HINT, _MEANING = 0.5, 0.2, 1.0
"""Beside a claim's words: its figures, which may be the fault; its background; its sense."""
_WORTH_ADDING, _FROM_ELSEWHERE, _RIVAL = 0.08, 0.15, 0.75
_MOST_STATEMENTS, _MOST_COMPARED, _MOST_TRIED, _WORDS = 4, 2, 6, 85


class Premise(NamedTuple):
    text: str
    passages: tuple[int, ...]
    """The closest comes first."""


def weighted_terms(claim: Hypothesis) -> dict[str, float]:
    return {term: _VALUE if term[0].isdigit() else 1 for term in terms(claim.text)}


def premises(
    index: PassageIndex, claim: Hypothesis, others: Collection[int], likeness: Sequence[float] = ()
) -> list[Premise]:
    """A narrow one, a wide one, and, where words tell little, one from the next best passage.

    `others` are statements about like things. `likeness` is that of each statement's meaning.
    """
    wanted, compares = weighted_terms(claim), bool(COMPARES.search(claim.own))
    closeness = defaultdict(float, index.matches(wanted))
    hints = {term: 1 for term in terms(claim.background) if term not in wanted}
    for at, share in index.matches(hints).items():
        closeness[at] += _HINT * share
    for at, cosine in enumerate(likeness):
        closeness[at] += _MEANING * cosine
    every = sorted(
        closeness, key=lambda at: (index.statements[at].is_title, -round(closeness[at], 3), at)
    )
    ranked = [at for at in every if at not in others] or [
        next((at for at in range(len(index.statements)) if at not in others), 0)
    ]
    chosen = _covering(index, wanted, ranked, closeness)
    for value in (each for each in quantities(claim.own) if each.is_firm):
        giving = [at for at in index.giving(value) if at not in others]
        if giving and set(giving).isdisjoint(chosen):
            home = index.statements[chosen[0]].passage
            best = max(
                giving, key=lambda at: closeness[at] + 0.2 * (index.statements[at].passage == home)
            )
            chosen.append(best)
    for passage in dict.fromkeys(index.statements[at].passage for at in chosen):
        own = [at for at in ranked if index.statements[at].passage == passage]
        chosen += [
            *own[:1],
            *(at for at in own[1:2] if closeness[at] >= _RIVAL * closeness[ranked[0]]),
        ]
    if compares:  # with the closest statement on each of the other things
        things = {
            (index.statements[at].passage, index.statements[at].name): at
            for at in reversed(every)
            if at in others
        }
        chosen += sorted(things.values(), key=lambda at: -closeness[at])[:_MOST_COMPARED]
    groups = [chosen[:1], _filled(index, chosen, wanted, ranked, others)]
    if likeness:
        quoted = {index.statements[at].passage for at in chosen}
        rest = [at for at in ranked if index.statements[at].passage not in quoted]
        groups += [
            _filled(index, [at], wanted, [], others)
            for at in rest[:1]
            if closeness[at] >= _RIVAL * closeness[ranked[0]]
        ]
    return [
        Premise(
            index.quote(some, wanted),
            tuple(dict.fromkeys(index.statements[at].passage for at in some)),
        )
        for some in groups
    ]


def _filled(
    index: PassageIndex,
    chosen: list[int],
    wanted: Mapping[str, float],
    ranked: list[int],
    others: Collection[int],
) -> list[int]:
    """While there is room: the first statement's neighbours, and the next closest sentences."""
    chosen = list(dict.fromkeys(chosen))
    quoted = {index.statements[at].passage for at in chosen}
    neighbours = [index.neighbour(chosen[0], step) for step in (-1, 1)]
    close = [
        at
        for at in ranked
        if index.statements[at].passage in quoted and not index.statements[at].is_row
    ]
    fresh = [at for at in dict.fromkeys([*neighbours, *close]) if at not in chosen]
    for at in fresh[:_MOST_TRIED]:
        if at is None or at in others:
            continue
        if length(index.quote([*chosen, at], wanted)) <= _WORDS:
            chosen.append(at)
    return chosen


def _covering(
    index: PassageIndex,
    wanted: Mapping[str, float],
    ranked: list[int],
    closeness: Mapping[int, float],
) -> list[int]:
    chosen, left, allowed = ranked[:1], dict(wanted), set(ranked)
    total = index.weight(wanted) or 1
    while len(chosen) < _MOST_STATEMENTS:
        last = index.statements[chosen[-1]]
        left = {t: w for t, w in left.items() if t not in last.terms and t not in last.inherited}
        quoted, scale = {index.statements[at].passage for at in chosen}, index.weight(left) / total
        gains = {}
        for at, share in index.matches(left).items():
            statement, gain = index.statements[at], share * scale
            is_near = statement.passage in quoted
            # A passage that describes a named thing has nothing to add to a claim about another.
            belongs = (
                not left.keys().isdisjoint(terms(statement.name))
                if statement.name
                else gain >= _FROM_ELSEWHERE
            )
            if at in allowed and gain >= _WORTH_ADDING and (is_near or belongs):
                gains[at] = gain + closeness[at] / 2 + 0.1 * is_near
        if not gains:
            break
        chosen.append(max(sorted(gains), key=gains.__getitem__))
    return chosen
