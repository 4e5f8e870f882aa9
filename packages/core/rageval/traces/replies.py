"""What the models of one request wrote, so that it is never taken for a source."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rageval.text.words import length, terms
from rageval.traces.finder import Finder
from rageval.traces.payloads import leaves, printed
from rageval.traces.shown import letters
from rageval.traces.span import Step

_VERDICT = re.compile(
    r"\W*+(?:yes|no|true|false|(?:ir|not )?relevant|(?:un|not )?(?:grounded|supported|useful)"
    r"|pass|fail|ok|good|bad|correct|incorrect|是|否|\d{1,2}(?:\.\d+)?)\W*+",
    re.IGNORECASE,
)
_OPENS_OBJECT, _CLOSES_OBJECT = re.compile(r"[^\w{]*+[^{]{0,10}\{"), re.compile(r"[^\w}]*+\}")
_THINKING = re.compile(r"\AThought:.*?\n(?:Final )?Answer:\s*", re.DOTALL)
"""What a ReAct agent writes before its answer, and keeps from the user."""
_NEXT_STEP, _OBSERVED = re.compile(r"\n(?=Thought:|Answer:)"), "\nObservation: "
_BULLET = re.compile(r"^\W*(?:\d+[.)、] ?)?")
_SENTENCE, _MOSTLY = 4, 0.6


def is_verdict(reply: str | None) -> bool:
    """Whether a reply reads as a grade rather than as an answer."""
    if not (reply and reply.strip()) or _VERDICT.fullmatch(reply):
        return True
    return bool(_OPENS_OBJECT.match(reply) and _CLOSES_OBJECT.match(reply[::-1]))


def prompt_text(call: Step) -> str:
    return "\n".join(each.text for each in call.prompt)


def said_by(call: Step) -> str:
    return without_steps(call.reply or "")


def without_steps(turn: str) -> str:
    return _THINKING.sub("", turn)


def observed_in(turn: str) -> list[str]:
    """The tools' results that a ReAct agent's memory keeps inside its own turn."""
    steps = _NEXT_STEP.split(turn)[:-1] if turn.startswith("Thought:") else []
    return [each.partition(_OBSERVED)[2] for each in steps if _OBSERVED in each]


def fields_of(call: Step) -> list[str]:
    """The values of a reply in JSON, and of the arguments of its tool calls."""
    given = [printed((call.reply or "").strip("`\n").removeprefix("json"))]
    given += [each.arguments for each in call.calls]
    return [str(v) for each in given if not isinstance(each, str) for _, v in leaves(each)]


def pieces_of(call: Step) -> list[str]:
    """The sentences of a reply that an app may keep apart: all of it, its lines, or its fields."""
    said = said_by(call).strip()
    lines = (_BULLET.sub("", each).strip() for each in said.splitlines())
    pieces = dict.fromkeys(fields_of(call) or [said, *lines])
    # Its start nearly always tells, which saves counting a long reply's words on every request.
    return [each for each in pieces if length(each[:100]) >= _SENTENCE or length(each) >= _SENTENCE]


class Replies:
    def __init__(self, calls: Sequence[Step]) -> None:
        self._writers: list[dict[str, list[Step]]] = [defaultdict(list), defaultdict(list)]
        self.are_several = len(calls) > 1
        self._under: dict[Step | None, list[Step]] = defaultdict(list)
        for call in calls:
            self._under[call.within].append(call)
            if not is_verdict(call.reply):
                self._writers[0][said_by(call).strip()].append(call)
            for text in pieces_of(call):
                self._writers[1][text].append(call)
        self._finders = list(map(Finder, self._writers))

    def quoted(self, text: str, reader: Step, *, fields: bool = False) -> list[Step]:
        """The calls before `reader`, and beside it, whose reply is in a text, or a field of one."""
        earlier = [
            (reply, call)
            for reply in self._finders[fields].likely_in(text)
            for call in self._writers[fields][reply]
            if call.span.end <= reader.span.start and call.within is reader.within
            if call is not reader
        ]
        held = letters(text) if earlier else ""
        return [call for reply, call in earlier if (needle := letters(reply)) and needle in held]

    def wrote(self, text: str, reader: Step) -> list[Step]:
        """As `quoted`, for a whole turn of the assistant's."""
        writers = self._writers[0].get(text.strip(), ())
        return [
            call
            for call in writers
            if call.span.end <= reader.span.start and call.within is reader.within
            if call is not reader
        ]

    def ending(self, text: str) -> list[Step]:
        """The calls whose reply a text ends with, as a sub-question ends with its answer.

        Or that wrote it as a field or a line.
        """
        return self._writers[1].get(text.strip(), []) + [
            call
            for reply in self._finders[0].likely_in(text)
            if text.rstrip().endswith(reply)
            for call in self._writers[0][reply]
        ]

    def behind(self, result: str, tool: Step) -> list[Step]:
        """The calls inside a tool that wrote its result, or a part of it."""
        held, words, found = letters(result), set(terms(result)), []
        for call in self._under[tool]:
            reply, values = (
                letters(said_by(call)),
                list(filter(None, map(letters, fields_of(call)))),
            )
            is_whole = reply and (reply == held or (held and held in reply and not values))
            is_part = reply and reply in held and not is_verdict(call.reply)
            is_filled = values and 4 * sum(len(v) for v in values if v in held) > len(held)
            is_edited = len(words) >= _SENTENCE and len(
                words & set(terms(said_by(call)))
            ) >= _MOSTLY * len(words)
            found += [call] * bool(is_whole or is_part or is_filled or is_edited)
        return found
