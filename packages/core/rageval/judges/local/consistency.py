"""Does a claim contradict an earlier turn? An entailment model reads the claims most like it."""

from collections.abc import Sequence
from statistics import fmean

from rageval.judges.local.support import Entail
from rageval.sample import Turn
from rageval.text.claims import Claim, split
from rageval.text.clauses import is_fragment
from rageval.text.follow_ups import exchanges, new_in, with_earlier
from rageval.text.passages import PassageIndex
from rageval.text.words import terms

_MOST_READ = 3
_DOUBT = 1.35
"""A power that makes a chance of 0.6 one of 0.5: the model sees clashes between like things."""


class Earlier:
    """What the assistant has claimed so far, each claim with the question that it answered."""

    def __init__(self, entail: Entail, history: Sequence[Turn], question: str) -> None:
        self._entail = entail
        # "And for children?" asks about another thing than the turn that it follows.
        self._new = set(terms(new_in(question)))
        self._asked = with_earlier(question, history)
        self._said = [
            (asked, claim.text)
            for asked, said in exchanges(history)
            for claim in split(said, asked)
        ]
        self._index = PassageIndex([_whole(*each) for each in self._said])

    async def clash(self, claim: Claim, *, is_first: bool) -> tuple[float, str | None]:
        """The chance of a contradiction, and the earlier claim that it is with."""
        stated = _whole(self._asked, claim.text)
        wanted = {term: 1 for term in terms(stated) if not term[0].isdigit()}
        closeness = dict.fromkeys(reversed(range(len(self._said))), 0.0)
        for at, share in self._index.matches(wanted).items():
            closeness[self._index.statements[at].passage] += share
        found: list[tuple[float, str | None]] = [(0, None)]
        for at in sorted(closeness, key=lambda at: -closeness[at])[:_MOST_READ]:
            before = _whole(*self._said[at])
            unsaid = self._new.difference(terms(" ".join(self._said[at])))
            if not unsaid or (not is_first and unsaid.isdisjoint(terms(claim.text))):
                chances = [await self._entail(before, stated), await self._entail(stated, before)]
                found.append((fmean(each[1] for each in chances) ** _DOUBT, self._said[at][1]))
        return max(found, key=lambda each: each[0])


def _whole(question: str, claim: str) -> str:
    return f"{question} {claim}" if is_fragment(claim) or len(terms(claim)) < 3 else claim
