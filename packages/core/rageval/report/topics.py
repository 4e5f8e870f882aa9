"""The topics of a run's questions, ranked by how many failing rows each has."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rageval.runs.diagnosis import fails
from rageval.runs.result import Result
from rageval.sample import Sample
from rageval.text.words import is_chinese, terms

_FEWEST_QUESTIONS, _FEWEST_ROWS, _MOST_SHOWN, _WORDS = 8, 2, 8, 3
_ASKING = frozenset(
    "get go happen know long make mani much need pleas possibl put take tell use want way "
    "什么 怎么 怎样 如何 可以 多少 多久 哪里 哪些 是否 需要 请问 能否 为什么 怎么办 有没有".split()
)
"""The stems of words that are about asking, and not about what is asked."""


class Topic(NamedTuple):
    name: str
    places: list[int]
    failing: int
    cause: str | None
    """The commonest among its rows."""
    example: str


class Topics(NamedTuple):
    ranked: list[Topic]
    by_meaning: bool = False


def topics_of(result: Result) -> Topics:
    rows = [(_asked(r.sample), fails(r, result.summary), result.diagnose(r)) for r in result.rows]
    questions = list(dict.fromkeys(asked for asked, _, _ in rows if asked))
    if len(questions) < _FEWEST_QUESTIONS or not any(is_bad for _, is_bad, _ in rows):
        return Topics([])
    from rageval.report.grouping import grouped

    numbers, by_meaning = grouped(questions)
    group_of, members = dict(zip(questions, numbers, strict=True)), dict[int, list[int]]()
    for at, (asked, _, _) in enumerate(rows):
        if asked:
            members.setdefault(group_of[asked], []).append(at)
    failing = {n: [at for at in places if rows[at][1]] for n, places in members.items()}
    costly = [n for n in members if failing[n] and len(members[n]) >= _FEWEST_ROWS]
    costly.sort(key=lambda n: (-len(failing[n]), len(members[n])))
    words = {each: _words(each) for each in questions}
    everywhere = Counter(stem for each in words.values() for stem in each)
    ranked = []
    for number in costly[:_MOST_SHOWN]:
        own = [words[each] for each in dict.fromkeys(rows[at][0] for at in members[number])]
        name = _name(own, everywhere, len(questions))
        named = set(name.split(", "))
        failed = (rows[at][0] for at in failing[number])
        example = max(failed, key=lambda each: len(named.intersection(words[each].values())))
        causes = Counter(cause for at in failing[number] for cause in rows[at][2])
        cause = max(causes, key=causes.__getitem__, default=None)
        ranked.append(
            Topic(name or example[:40], members[number], len(failing[number]), cause, example)
        )
    return Topics(ranked, by_meaning)


def _asked(sample: Sample) -> str:
    """A follow-up such as "And abroad?" is about what was asked before it."""
    before = [each.content for each in sample.history if each.role == "user"][-1:]
    return (sample.rewritten_question or " ".join([*before, sample.question or ""])).strip()


def _words(question: str) -> dict[str, str]:
    """Each word as it is spelled, under its stem."""
    question = question[:400].lower()
    if is_chinese(question):
        import rjieba

        return {w: w for w in rjieba.cut(question) if w[1:] and w.isalpha() and w not in _ASKING}
    stems = ((terms(word), word) for word in re.findall(r"[^\W\d_]{3,}", question))
    return {found[0]: word for found, word in stems if found and found[0] not in _ASKING}


def _name(own: Sequence[dict[str, str]], everywhere: Counter[str], total: int) -> str:
    """The words that are common here and rare elsewhere."""
    counts = Counter(stem for words in own for stem in words)
    weight = {s: n * math.log(total / everywhere[s]) * n / everywhere[s] for s, n in counts.items()}
    weight = {s: each for s, each in weight.items() if counts[s] > 1} or weight
    best = sorted(weight, key=lambda stem: -weight[stem])[:_WORDS]
    best = [stem for stem in best if 3 * weight[stem] > weight[best[0]]]
    spellings = (Counter(words[stem] for words in own if stem in words) for stem in best)
    return ", ".join(each.most_common(1)[0][0] for each in spellings)
