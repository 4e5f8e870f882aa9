"""What the user got, and the model calls that wrote it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rageval.traces import inputs, messages
from rageval.traces.contexts import Sources
from rageval.traces.payloads import DEEPEST, leaves, mapping, printed
from rageval.traces.problems import EXTRACT, UnclearError
from rageval.traces.replies import is_verdict, prompt_text, said_by
from rageval.traces.shown import letters
from rageval.traces.span import Step

_ASIDES = re.compile(
    r"(?:\w+_)?(?:source|citation|quote|reference|confidence|reasoning|thought|id)s?"
)
"""Beside a field that is called the answer, these say how it was reached."""


class Answers:
    """`calls` are the request's own: those in no tool and no retriever."""

    def __init__(self, root: Step, calls: Sequence[Step], sources: Sources) -> None:
        self._root, self._calls, self._sources = root, calls, sources
        self._informed = {call for call in calls if sources.informs(call)}
        self._graders = set(filter(self._grades, calls))
        self._writers = [call for call in calls if call not in self._graders and call.reply]

    def find(self) -> tuple[str, list[Step]]:
        output = self._root.output
        grades = [call.reply for call in self._graders if isinstance(output, dict)]
        # A graph's state may still hold the last turn's answer, under a key that this one left.
        before = [
            text for step in self._root.children[:1] for text in inputs.answers_in(step.input)
        ]
        named = [text for text in inputs.answers_in(output) if text not in grades]
        answer = min(named, key=before.__contains__, default=None)
        if structured := self._structured(answer):
            return structured
        if answer is None:
            return self._unlabelled()
        wanted, informed = letters(answer), self._informed
        replies = [(call, letters(call.reply or "")) for call in self._writers]
        if same := [call for call, reply in replies if reply == wanted]:
            return answer, same[-1:]
        holding = [call for call, reply in replies if call in informed and wanted in reply]
        # An answer may be several replies put together, as each document's or each branch's.
        parts = [
            call
            for call, reply in replies
            if call in informed and reply in wanted and not is_verdict(call.reply)
        ]
        # Failing those, the app rewrote the reply in code, or the model gave it as a tool call.
        rest = [call for call in self._calls if call in informed and call not in self._graders]
        rest = [call for call in rest if not is_verdict(call.reply)] or rest[-1:]
        if not (holding or parts or len(rest) == 1):
            raise UnclearError(f"the answer matches none of the models' replies; {EXTRACT}")
        return answer, holding[-1:] or parts or rest

    def _structured(self, answer: str | None) -> tuple[str, list[Step]] | None:
        """An object that a model filled in and the app returned, as a line for each field."""
        output = self._root.output
        if isinstance(output, str) and not isinstance(printed(output), Mapping):
            return None
        returned = list(_objects(printed(output) if isinstance(output, str) else output))
        for call in reversed(self._calls):
            filled = [printed((call.reply or "").strip("`\n").removeprefix("json"))]
            filled += [each.arguments for each in call.calls]
            for fields in filled:
                if not (isinstance(fields, Mapping) and fields) or call in self._graders:
                    continue
                is_last = output is None and call is self._calls[-1] and call.calls_tools
                got = next((each for each in returned if _is_same(each, fields)), None)
                if got is None and not is_last:
                    continue
                said = {str(value) for _, value in leaves(fields)}
                if (
                    answer is not None
                    and answer not in said
                    and "structured_response" not in mapping(output)
                ):
                    return None
                return _as_lines(got or fields), [call]
            if call in self._informed and call not in self._graders:
                break
        return None

    def _unlabelled(self) -> tuple[str, list[Step]]:
        root = self._root
        writers = [c for c in self._writers if c in self._informed and not c.calls_tools]
        in_state = {text.strip() for text in inputs.texts_in(root.output)}
        candidates = [call for call in writers if (call.reply or "").strip() in in_state]
        if not candidates:
            outlived = any(call.span.end > root.span.end for call in writers)
            if root.output is None and root.input is not None and outlived:
                raise UnclearError("the stream was abandoned, so the user got no whole answer")
            # A stream's text is on no span but the model's. Drafts that fed it are not rivals.
            prompts = letters("".join(map(prompt_text, writers[1:])))
            drafts = {
                c for c in writers[:-1] if letters(c.reply or "") in prompts or is_verdict(c.reply)
            }
            candidates = [call for call in writers if call not in drafts]
        if len({call.reply for call in candidates}) != 1:
            raise UnclearError(f"the spans do not tell which text is the answer; {EXTRACT}")
        return said_by(candidates[-1]), candidates[-1:]

    def _grades(self, call: Step) -> bool:
        """Whether a call passes a verdict on another's answer."""
        if not is_verdict(call.reply) or (call.calls_tools and call is self._calls[-1]):
            return False
        quoted, output = self._sources.quoted_by(call), self._root.output
        if call.reply and call.reply == next(inputs.answers_in(output), None):
            # A bare "Yes." is the answer, unless what it read is in the output to be one.
            said = messages.messages(mapping(output).get("messages"))
            others = {*inputs.texts_in(output), *(each.text for each in said)}
            is_named = call.reply == mapping(output).get("answer")
            quoted = [each for each in quoted if each.reply in others and not is_named]
        return any(e in self._informed and not is_verdict(e.reply) and not e.calls for e in quoted)


def _objects(value: Any, depth: int = 0) -> Iterator[Mapping[str, Any]]:
    """Each object in an output, but for its messages."""
    if isinstance(value, Mapping) and depth < DEEPEST and messages.message(value) is None:
        yield value
        for key, item in value.items():
            if key not in ("tool_calls", "source_nodes"):
                yield from _objects(item, depth + 1)
    elif isinstance(value, list) and len(value) == 1:
        yield from _objects(value[0], depth + 1)


def _is_same(returned: Mapping[str, Any], written: Mapping[str, Any]) -> bool:
    """The app's class may have added defaults, and turned "3" into 3."""
    texts = [value for _, value in leaves(written) if isinstance(value, str)]
    kept = {str(value) for _, value in leaves({key: returned.get(key) for key in written})}
    return written.keys() <= returned.keys() and 2 * sum(each in kept for each in texts) >= len(
        texts
    )


def _as_lines(fields: Mapping[str, Any]) -> str:
    if named := next(inputs.answers_in(fields), None):
        fields = {k: v for k, v in fields.items() if not _ASIDES.fullmatch(k.lower())}
        if len(list(leaves(fields))) <= 1:
            return named
    return "\n".join(_lines(fields, 0))


def _lines(fields: Mapping[str, Any], depth: int) -> Iterator[str]:
    """A Markdown list, in which the reader takes each value with the keys above it."""
    for key, value in fields.items():
        label = f"{'  ' * depth}- {key.replace('_', ' ')}:"
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Mapping) and depth < DEEPEST:
                yield label
                yield from _lines(item, depth + 1)
            elif item not in (None, ""):
                yield f"{label} {('no', 'yes')[item] if isinstance(item, bool) else item}"
