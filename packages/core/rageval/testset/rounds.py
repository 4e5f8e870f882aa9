"""Drafts questions in rounds, replacing those rejected, until there are enough or tries run out.

A round is planned before it is sent and sifted in the planned order. So the same seed gives the
same requests whatever the timing, and a run that is repeated finds its replies in the cache.
"""

import asyncio
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rageval.calls.gateway import Gateway
from rageval.errors import JudgeError, RunStoppedError
from rageval.judges.base import Inquiry
from rageval.judges.llm.client import Asker
from rageval.judges.prompts import Prompts
from rageval.testset.chunks import Chunk, spread
from rageval.testset.critic import Critic
from rageval.testset.evolutions import multi_context
from rageval.testset.graph import alike
from rageval.testset.writer import Brief, Draft, write
from rageval.text.sentences import sentences
from rageval.text.words import length, terms

_TRIES_A_QUESTION = 5
_ROUND = 32
_REMEMBERED = 8
_CHUNKS_SEARCHED = 200


@dataclass
class Rounds:
    wanted: Mapping[str, int]
    writer: Asker
    critic: Critic
    gateway: Gateway
    seed: int
    kept: list[Draft] = field(default_factory=list)
    rejected: list[dict[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._graph = self.critic.graph
        self._order = spread(self._graph.chunks, self.seed)
        self._turns = itertools.cycle(self._order)
        self._visits: Counter[int] = Counter()
        self._briefed: set[Brief] = set()
        self._asked: dict[Chunk, list[str]] = defaultdict(list)
        self._kept_terms: list[set[str]] = []
        self._kept_of: Counter[str] = Counter()
        self._tries: Counter[str] = Counter()

    async def run(self, advance: Callable[[int], object]) -> None:
        while briefs := self._plan():
            tries = map(self._try, briefs, itertools.count())
            # After a stop, the requests in flight are paid for, so they are awaited and cached.
            outcomes = await asyncio.gather(*tries, return_exceptions=True)
            for outcome in outcomes:
                if isinstance(outcome, BaseException):
                    raise outcome
                advance(self._sift(*outcome))

    def reasons(self) -> list[str]:
        """For each kind that fell short, why."""
        found = []
        for kind, count in self.wanted.items():
            if (kept := self._kept_of[kind]) == count:
                continue
            faults = Counter(each["reason"] for each in self.rejected if each["kind"] == kind)
            causes = [f"{n} rejected because {fault}" for fault, n in faults.most_common(4)]
            if self.gateway.stopped:
                causes.append("the run stopped early")
            elif kind == multi_context and not self._tries[kind]:
                causes.append("it needs two related chunks, and the documents have none")
            elif self._tries[kind] < _TRIES_A_QUESTION * count:
                causes.append("the documents have nothing more to ask about")
            found.append(f"{kept} of {count} {kind} questions: {'; '.join(causes)}.")
        return found

    def _plan(self) -> list[Brief]:
        briefs: list[Brief] = []
        for kind, count in self.wanted.items():
            tries_left = _TRIES_A_QUESTION * count - self._tries[kind]
            for _ in range(min(count - self._kept_of[kind], tries_left, _ROUND)):
                if (brief := self._new_brief(kind)) is None:
                    break
                self._tries[kind] += 1
                briefs.append(brief)
        return briefs

    def _new_brief(self, kind: str) -> Brief | None:
        for at in itertools.islice(self._turns, min(8 * len(self._order), _CHUNKS_SEARCHED)):
            own, visit = self._graph.chunks[at], self._visits[at]
            chunks: tuple[Chunk, ...] = (own,)
            if kind == multi_context:
                if not (links := self._graph.links(at)):
                    continue
                chunks += (self._graph.chunks[links[visit % len(links)]],)
            self._visits[at] += 1
            asked = tuple(self._asked[own][-_REMEMBERED:])
            brief = Brief(kind, chunks, self._focus(own.text, visit), asked)
            if brief not in self._briefed:
                self._briefed.add(brief)
                return brief
        return None

    def _focus(self, text: str, visit: int) -> str:
        found = [text[start:end] for start, end in sentences(text)]
        found = [each for each in found if length(each) >= 5 and each[0] != "#"] or found
        random.Random(f"{self.seed} {text}").shuffle(found)
        return found[visit % len(found)]

    async def _try(self, brief: Brief, order: int) -> tuple[Draft, str | None]:
        inquiry = Inquiry(None, self.gateway, prompts=Prompts(brief.language), order=order)
        draft = Draft(brief, "", "")
        try:
            draft = await write(self.writer, inquiry, brief)
            return draft, self._repeats(draft) or await self.critic.fault(inquiry, draft)
        except JudgeError as error:
            # What a model said differs each time, and would keep like failures from adding up.
            return draft, f"a request failed ({error.args[0]})"
        except RunStoppedError as error:
            raise self.gateway.stop(error) from None

    def _repeats(self, draft: Draft) -> str | None:
        own = set(terms(draft.question))
        same = any(alike(own, other) for other in self._kept_terms)
        return "it repeats another question" if same else None

    def _sift(self, draft: Draft, fault: str | None) -> bool:
        kind, asked = draft.brief.kind, self._asked[draft.brief.chunks[0]]
        if draft.question and draft.question not in asked:
            asked.append(draft.question)
        if fault := fault or self._repeats(draft):
            self.rejected.append({"kind": kind, "question": draft.question, "reason": fault})
            return False
        self.kept.append(draft)
        self._kept_of[kind] += 1
        self._kept_terms.append(set(terms(draft.question)))
        return True
