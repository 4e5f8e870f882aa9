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
    r"(?:status|result)?(?:ok|done|saved|noted|recorded|success(?:ful)?|none|null|cleared"
    r"|已保存|已记录|成功)"
)
# These are the frameworks' own, so they can be known by name.
_HANDS_OFF = re.compile(r"handoff|transfer_(?:back_)?to_(\w+)")
_HANDED_OFF = re.compile(
    r"(?:Successfully t|T)ransferr(?:ed|ing) (?:back )?to [\w -]{1,40}\.?$"
    r'|\{"assistant": "[^"]+"\}$'
    r"|Agent .{1,80} is now handling the request|Tool \S+ not found\."
    r"|Returning structured response: "
)
_ERROR = re.compile(r"(?:Error|[\w.]+(?:Error|Exception))(?:: |\()|Traceback \(most recent")
_RESULTS = re.compile(r"results?|hits|matches|documents|docs|passages|chunks|items|data|pages")
_ABOUT_THE_SEARCH = re.compile(r"query|question|answer|ok|success|took|response_time|request_id")
_WRITING = re.compile(r"thought|note|reflect|content|text|todo|plan|memo|summar|reason|fact")
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)
_SENTENCE, _PREAMBLE = 5, 6


def items(text: str) -> list[Match]:
    """One for each item of a list, or else one for the whole."""
    value = [] if _ERROR.match(text) else printed(text)
    if isinstance(value, Mapping):
        value = _results_in(value)
    listed = value if isinstance(value, list | tuple) else [text]
    return [_item(each) for each in listed if each not in (None, "", [], {})]


def _results_in(record: Mapping[Any, Any]) -> list[Any] | None:
    """The list that a search's reply wraps, and what else it says. None for any other record."""
    rest = {k: v for k, v in record.items() if not _ABOUT_THE_SEARCH.fullmatch(str(k))}
    for key, listed in rest.items():
        is_named = _RESULTS.fullmatch(str(key)) and isinstance(listed, list)
        if isinstance(listed, list) and (
            len(record) == 1 or (is_named and all(map(_is_passage, listed)))
        ):
            return [*listed, {k: v for k, v in rest.items() if k != key and v not in (None, [])}]
    return None


def _is_passage(item: Any) -> bool:
    return length(passage(item) or "") >= _SENTENCE


def _item(item: Any) -> Match:
    if (found := passage(item)) is None:
        found = Context(item if isinstance(item, str) else to_json(item))
    shown = [f"{key}: {value}" for key, value in facts_among(metadata_of(found))]
    return Match(found, Context("\n".join([*shown, found]), found.id))


def _is_prose(key: str, value: Any) -> bool:
    """Whether an argument is something written, and not a name to look up."""
    words = length(text := str(value))
    return words >= 3 and bool(
        words > 2 * _SENTENCE or text[-1] in ".!。！" or _WRITING.search(key)
    )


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
    given = leaves(call.arguments) if call else ()
    wrote = any(_WRITING.search(key) and length(str(value)) >= _SENTENCE for key, value in given)
    if wrote and length(text) <= _SENTENCE and not re.search(r"\d", text):  # "Updated notes.md"
        return True
    text = _LINE_NUMBER.sub("", text)
    own, size, said = set[str](), 0, letters(text)
    for arguments in written:
        if any(_is_prose(k, v) and letters(str(v)) in said for k, v in leaves(arguments)):
            own.update(_WORD.findall(unescaped(to_json(arguments)).casefold()))
            size += 1
    words = _WORD.findall(unescaped(text).casefold())
    others = [at for at, word in enumerate(words) if word not in own]
    return (
        size > 0
        and all(at < 2 * _PREAMBLE and not words[at].isdigit() for at in others)
        and (not others or len(words) - 1 - others[-1] >= 3)
    )
