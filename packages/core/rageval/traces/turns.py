"""A request's place in its conversation: its number, its history, and the run that it resumes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rageval.sample import Turn
from rageval.traces import messages
from rageval.traces.conventions import conversation_in, conversation_named
from rageval.traces.memory import Memory
from rageval.traces.payloads import leaves, mapping
from rageval.traces.replies import prompt_text, without_steps
from rageval.traces.span import Message, Step

_MOST_TURNS, _MOST_UNNAMED = 40, 32


class _Past(NamedTuple):
    asked: int = 0
    turns: tuple[Turn, ...] = ()
    paused: Step | None = None


class Thread:
    def __init__(self, root: Step, memory: Memory) -> None:
        self._root, self.memory = root, memory
        named = (conversation_in(step.span.attributes) for step in root.walk() if not step.within)
        self.id = conversation_named(root.metadata) or next(filter(None, named), None)
        # A trace may be read again as its late spans come, and must then meet the same past.
        request, before, after = memory.get("thread", self.id) or (None, _Past(), _Past())
        self._past: _Past = before if request == root.span.span_id else after

    def continued(self) -> Step:
        """The request, with the steps of the runs before it if it resumes them."""
        root, paused = self._root, self._past.paused
        given = root.input
        resumes = given is None or "resume" in mapping(given) or str(given)[:8] == "Command("
        if not (paused and resumes):
            return root
        metadata = {**paused.metadata, **root.metadata}
        steps = [*paused.children, *root.children]
        whole = replace(root, input=paused.input, metadata=metadata, children=steps)
        whole.make_root()
        return whole

    def is_paused(self, whole: Step, *, has_answer: bool) -> bool:
        output = mapping(whole.output)
        if "__interrupt__" in output or any(step.pauses for step in self._root.walk()):
            return True
        # A graph that is told to stop before some node ends like any other.
        last = messages.messages(output.get("messages"))[-1:]
        calls = any(step.kind == "llm" for step in whole.walk())
        is_graph = self.id and whole.children and bool(output)
        is_waiting = last and last[0].role == "assistant" and last[0].calls
        return bool(is_graph and not has_answer and (is_waiting or not calls))

    def history(self, said: Sequence[Message], call: Step | None, *, is_cut: bool) -> list[Turn]:
        """Turns that a prompt has only as a summary, or printed as one text, come from memory."""
        last = self._past.turns[-1].content if self._past.turns else None
        is_cut = is_cut or bool(call and last and not said and last in prompt_text(call))
        turns = [
            Turn(each.role, without_steps(each.text))
            for each in said
            if each.role in ("user", "assistant") and each.text and not each.calls
        ]
        if not is_cut:
            return turns
        return max(turns, list(self._past.turns if self.id else self._summarised()), key=len)

    def _summarised(self) -> tuple[Turn, ...]:
        """With no id: a recent conversation whose last exchange some model here was shown."""
        shown = "\n".join(map(prompt_text, self._root.walk()))
        recent = reversed(self.memory.get("unnamed") or ())
        return next((t for t in recent if all(each.content in shown for each in t[-2:])), ())

    def _follow(self, whole: Step, found: dict[str, Any], number: int) -> None:
        """With no id, a request goes on from the one whose question and answer end its history."""
        history = found.get("history") or ()
        last = tuple(each.content.strip() for each in history[-2:])
        # Many conversations begin alike, so each request is followed only once.
        known, follower = self.memory.get("follows", hash(last)) or (None, None)
        known = known if follower in (None, found["span_id"]) else None
        first, converses = (
            known or found["trace_id"],
            whole.kind == "agent" or "ChatEngine" in whole.span.name,
        )
        if known:
            self.memory.put("follows", hash(last), value=(known, found["span_id"]))
        if known or converses:
            found["metadata"]["conversation_id"] = first
        if history or converses:
            found["metadata"].setdefault("turn", number)
        said = tuple((found.get(each) or "").strip() for each in ("question", "answer"))
        self.memory.put("follows", hash(said), value=(first, None))
        if (known or converses) and all(said):
            turns = (*history, Turn("user", said[0]), Turn("assistant", said[1]))[-_MOST_TURNS:]
            recent = (*(self.memory.get("unnamed") or ()), turns)[-_MOST_UNNAMED:]
            size = sum(2 * len(each.content) for turns in recent for each in turns)
            self.memory.put("unnamed", value=recent, size=size)

    def note(self, whole: Step, found: dict[str, Any], *, is_over: bool) -> None:
        """Gives the request its number, and keeps what the next will need."""
        history = found.get("history") or ()
        number = max(self._past.asked, sum(each.role == "user" for each in history)) + 1
        if not self.id:
            self._follow(whole, found, number)
            return
        found["metadata"].setdefault("turn", number)
        if is_over:
            said = (
                Turn("user", found.get("question") or ""),
                Turn("assistant", found.get("answer") or ""),
            )
            turns = [
                *max(history, self._past.turns, key=len),
                *(each for each in said if each.content),
            ]
            after = _Past(number, tuple(turns[-_MOST_TURNS:]))
        else:
            after = self._past._replace(paused=whole)
        texts = [each.content for past in (self._past, after) for each in past.turns]
        for step in (
            step for past in (self._past, after) if past.paused for step in past.paused.walk()
        ):
            texts += [str(value) for _, value in leaves(step.span.attributes)]
        kept = self._root.span.span_id, self._past, after
        self.memory.put("thread", self.id, value=kept, size=2 * sum(map(len, set(texts))))
