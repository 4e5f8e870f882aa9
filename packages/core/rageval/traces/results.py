"""What a tool's result holds: passages, records, or only the agent's own words given back."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from rageval._util.jsonable import to_json
from rageval.sample import Context
from rageval.text.words import length
from rageval.traces.documents import passage
from rageval.traces.payloads import leaves, printed
from rageval.traces.shown import Match, facts_among, letters, metadata_of, unescaped
from rageval.traces.span import ToolCall

_WORD = re.compile(r"[a-z]+|\d+|[^\W_]")
_RECEIPT = re.compile(
    r"(?:status|result)?(?:ok|done|saved|noted|recorded|success(?:ful)?|none|null"
    r"|已保存|已记录|成功)"
)
# These are the frameworks' own, so they can be known by name.
_HANDS_OFF = re.compile(r"handoff|transfer_(?:back_)?to_(\w+)")
_HANDED_OFF = re.compile(
    r"(?:Successfully t|T)ransferr(?:ed|ing) (?:back )?to [\w -]{1,40}\.?$"
    r'|\{"assistant": "[^"]+"\}$'
    r"|Agent .{1,80} is now handling the request|Tool \S+ not found\."
)
_SENTENCE, _PREAMBLE = 5, 6


def items(text: str) -> list[Match]:
    """One for each item of a list, or else one for the whole."""
    value = printed(text)
    if isinstance(value, Mapping):
        lists = [each for each in value.values() if isinstance(each, list)]
        are_passages = len(lists) == 1 and all(map(_is_passage, lists[0]))
        if lists and len(value) == 1:
            value = lists[0]
        elif are_passages and not any(isinstance(each, Mapping) for each in value.values()):
            said = [v for v in value.values() if isinstance(v, str) and length(v) >= _SENTENCE]
            value = value if said and not value.keys() & {"query", "question"} else lists[0]
    listed = value if isinstance(value, list | tuple) else [text]
    return [_item(each) for each in listed if each not in (None, "", [], {})]


def _is_passage(item: Any) -> bool:
    return length(passage(item) or "") >= _SENTENCE


def _item(item: Any) -> Match:
    if (found := passage(item)) is None:
        found = Context(item if isinstance(item, str) else to_json(item))
    shown = [f"{key}: {value}" for key, value in facts_among(metadata_of(found))]
    return Match(found, Context("\n".join([*shown, found]), found.id))


def is_own(text: str, call: ToolCall | None, written: Iterable[Any]) -> bool:
    """Whether it is the framework's, a receipt, or a note. `written` are earlier calls' arguments.

    A note ends with the agent's words. A search that repeats its query goes on to what it found.
    """
    said = letters(text)
    named = _HANDS_OFF.fullmatch(call.name) if call else None
    if named and letters(named[1] or "") in said and not (named[1] and re.search(r"\d\d", text)):
        return True
    if _HANDED_OFF.match(text) or _RECEIPT.fullmatch(said):
        return True
    own, size = set[str](), 0.0
    for arguments in written:
        values = [str(value) for _, value in leaves(arguments)]
        count = sum(length(each) for each in values if letters(each) and letters(each) in said)
        if count >= _SENTENCE:
            own.update(_WORD.findall(unescaped(to_json(arguments)).casefold()))
            size += count
    words = _WORD.findall(unescaped(text).casefold())
    others = [at for at, word in enumerate(words) if word not in own]
    return (
        size > 0
        and all(at < 2 * _PREAMBLE and not words[at].isdigit() for at in others)
        and (not others or len(words) - 1 - others[-1] >= _SENTENCE)
    )
