"""The sources that reached a model call: documents and tools' results, never a model's text.

Where a prompt holds what another model wrote, the sources are those that the other was shown.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from rageval.sample import Context
from rageval.text.words import length
from rageval.traces import messages
from rageval.traces.finder import Finder
from rageval.traces.library import Library
from rageval.traces.memory import Memory
from rageval.traces.origins import Origins, Part
from rageval.traces.replies import Replies, observed_in, pieces_of, prompt_text, said_by
from rageval.traces.shown import Match
from rageval.traces.span import Message, Step

_LONGEST_TITLE = 6


@dataclass
class Shown:
    contexts: list[Context] = field(default_factory=list)
    joined: bool = False
    carried: list[int] = field(default_factory=list)
    """The places of those that an earlier turn retrieved."""


class Sources:
    """`others` are texts, such as the question, that are in the prompts and are no sources."""

    def __init__(
        self,
        steps: Sequence[Step],
        calls: Sequence[Step],
        library: Library,
        others: Iterable[str],
        memory: Memory,
        conversation: str | None,
    ) -> None:
        self._library, self._others, self.replies = library, list(others), Replies(calls)
        self._origins = Origins(steps, library, self.replies, memory, conversation)
        self._found, self._grounded = dict[Step, list[Part]](), dict[Step, bool]()
        self._texts = Finder(self._origins.results)
        for call in calls:  # oldest first, so that nothing recurses
            self.informs(call)

    @property
    def any_was_sought(self) -> bool:
        return bool(self._library.retrievals or self._library.copies or self._origins.looked)

    def informs(self, call: Step) -> bool:
        """Whether any source reached a call, or its search is known to have found nothing."""
        if call not in self._grounded:
            self._grounded[call] = False
            self._grounded[call] = self._found_nothing(call) or any(
                self.informs(each) if isinstance(each, Step) else each for each in self._parts(call)
            )
        return self._grounded[call]

    def quoted_by(self, call: Step) -> list[Step]:
        return [each for each in self._parts(call) if isinstance(each, Step)]

    def shown_to(self, calls: Sequence[Step]) -> Shown | None:
        """None if the spans do not tell."""
        return _shown(self._matches(calls)) if any(map(self.informs, calls)) else None

    def result(self, text: str) -> Shown | None:
        """What lies behind a tool's result that went straight to the user."""
        parts = self._origins.results.get(text)
        return None if parts is None else _shown(self._matches(parts))

    def of_tools(self) -> Shown | None:
        """What an agent was shown, when its model's calls were not traced."""
        texts = (messages.tool_text(each.output) for each in self._origins.tools if not each.within)
        matches = self._matches(
            [part for text in texts for part in self._origins.results.get(text or "", ())]
        )
        return _shown(matches) if matches else None

    def summaries(self, call: Step) -> list[str]:
        """What a model wrote of the conversation so far, where a prompt has it as no model's."""
        return [
            each.text
            for each in call.prompt[: _place_of_question(call)]
            if each.role in ("user", "system")
            if self._origins.recalled(each.text) is not None or self.replies.quoted(each.text, call)
        ]

    def remember(self, call: Step | None) -> None:
        """For later turns, whose prompts may hold these texts and no sign of their origin."""
        origins = self._origins
        known = dict(origins.results)
        if call:
            said = (each.text for each in call.prompt if each.role == "assistant")
            written = {text: self.replies.wrote(text, call) for text in said}
            written |= {text: self.replies.quoted(text, call) for text in self.summaries(call)}
            drafts = (each for each in self.quoted_by(call) if not each.within)
            written |= {text: [each] for each in drafts for text in pieces_of(each)}
            known |= {text: list(writers) for text, writers in written.items() if writers}
        for text, parts in known.items():
            is_new = text in origins.fresh or origins.recalled(text) is None
            if is_new and (found := self._matches(parts)) is not None:
                origins.remember(text, found)

    def _parts(self, call: Step) -> list[Part]:
        if call not in self._found:
            self._found[call] = self._parts_of(call)
        return self._found[call]

    def _parts_of(self, call: Step) -> list[Part]:
        asked = _place_of_question(call)
        first = next((at for at, m in enumerate(call.prompt) if m.role == "tool"), len(call.prompt))
        drafts: list[Part] = []
        between: list[Part] = []
        again = {each.text for each in call.prompt[asked:]}
        for at, each in enumerate(call.prompt):
            if each.role == "tool":
                is_repeated = at < asked and each.text in again
                between += (
                    () if is_repeated else self._origins.in_message(each, is_earlier=at < asked)
                )
            elif at < asked or each.role == "system":
                between += self._origins.recalled(each.text) or ()
            if each.role == "assistant":
                for seen in observed_in(each.text) if at < asked else ():
                    between += self._origins.in_message(Message("tool", seen), is_earlier=True)
                drafts += self.replies.wrote(each.text, call)
        # An earlier answer may quote a document without that being shown again.
        before, after = (
            "\n".join(each.text for each in some if each.role in ("user", "system"))
            for some in (call.prompt[:first], call.prompt[first:])
        )
        text = f"{before}\n{after}"
        direct = self._origins.in_text(text, self._others, self._texts.likely_in(text))
        if not (direct or between):
            direct = self._origins.in_text(
                "\n".join(m.text for m in call.prompt if m.role != "tool"), self._others
            )
        rest = text
        for match in direct if self.replies.are_several else ():
            rest = rest.replace(match.document, "") if isinstance(match, Match) else rest
        # A few words beside the documents, such as the title that a model picked, are no draft.
        quoted = self.replies.quoted(rest, call)
        drafts += [each for each in quoted if not direct or not _only_picks(each)]
        if not (direct or between or drafts):
            drafts += self.replies.quoted(rest, call, fields=True)
        direct = self._checked(direct, call, has_others=bool(between or drafts))
        early = [not isinstance(p, Match) or p.document[:30] not in after for p in direct]
        return [
            *_in_order([each for each in drafts if isinstance(each, Step)], call),
            *(part for part, is_early in zip(direct, early, strict=True) if is_early),
            *between,
            *(part for part, is_early in zip(direct, early, strict=True) if not is_early),
        ]

    def _checked(self, direct: list[Part], call: Step, *, has_others: bool) -> list[Part]:
        """Where a retriever's span lacks its text, what was found may not be all that was shown."""
        library = self._library
        is_whole = any(
            not isinstance(each, Match)
            or each.document in library.listed
            or each.document not in library.copies
            for each in direct
        )
        if (direct or has_others) and (is_whole or not library.lacks_text):
            return direct
        prompt = prompt_text(call)
        for text in library.joined:
            if text.strip() in prompt and not self.replies.quoted(text, call):
                drafted = self._origins.recalled(text.strip())
                return (
                    [Match(Context(text), Context(text), joined=True)]
                    if drafted is None
                    else drafted
                )
        return [None] * bool(direct)

    def _found_nothing(self, call: Step) -> bool:
        retrievals = self._library.retrievals
        if call.within or any(each is None for each in self._parts(call)):
            return False
        if (
            not self._library.copies
            and None in self._origins.looked
            and not self._library.lacks_text
        ):
            return any(m.role == "tool" for m in call.prompt) or any(
                each.span.end <= call.span.start for each in self._origins.tools
            )
        is_empty = bool(retrievals) and all(step.documents == [] for step in retrievals)
        return is_empty or (
            self.any_was_sought and not self._parts(call) and self._library.template_left_empty
        )

    def _matches(self, parts: Sequence[Part]) -> list[Match] | None:
        found: list[Match] = []
        seen: set[Step] = set()
        stack: list[Iterator[Part]] = [iter(parts)]
        while stack:
            part = next(stack[-1], ...)
            if part is None:
                return None
            if isinstance(part, Match):
                found.append(part)
            elif not isinstance(part, Step):
                stack.pop()
            elif part not in seen:
                seen.add(part)
                stack.append(iter(self._parts(part)))
        return _distinct(found, of_one_prompt=len(seen) < 2)


def _in_order(drafts: Sequence[Step], call: Step) -> list[Step]:
    """As the prompt has them. Calls that ran side by side started in any order."""
    prompt = prompt_text(call) if drafts[1:] else ""
    return sorted(drafts, key=lambda each: (prompt.find(said_by(each).strip()), each.span.start))


def _only_picks(call: Step) -> bool:
    return length(reply := (call.reply or "").strip()) <= _LONGEST_TITLE and reply in prompt_text(
        call
    )


def _place_of_question(call: Step) -> int:
    return max((at for at, each in enumerate(call.prompt) if each.role == "user"), default=0)


def _distinct(found: Sequence[Match], *, of_one_prompt: bool) -> list[Match]:
    """What this turn retrieved again counts as this turn's."""
    fresh = {each.document for each in found if not each.carried}
    carried = {m.document: m for m in found if m.carried and m.document not in fresh}
    kept = [m for m in found if not m.carried or carried.get(m.document) is m]
    if of_one_prompt:
        return list({id(m) if m.carried else at: m for at, m in enumerate(kept)}.values())
    forms = Counter(document for document, _ in {(m.document, m.shown) for m in kept})
    # A document that was divided between prompts was shown whole.
    whole = (
        m if forms[m.document] == 1 or m.document in m.shown else replace(m, shown=m.document)
        for m in kept
    )
    return list({each.document: each for each in whole}.values())


def _shown(matches: Sequence[Match] | None) -> Shown | None:
    if matches is None:
        return None
    return Shown(
        [each.shown for each in matches],
        any(each.joined and not each.carried for each in matches),
        [at for at, each in enumerate(matches) if each.carried],
    )
