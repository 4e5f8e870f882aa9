"""Reads one cell's value, in any of the forms that tools save it in."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from rageval.datasets.limits import MOST_CHARACTERS
from rageval.datasets.printed import structure
from rageval.errors import InputError
from rageval.sample import Context, Turn
from rageval.traces import messages
from rageval.traces.payloads import arguments, parsed

_PRINTED_LIST = re.compile(r"""\s*(?:array\()?\[\s*(?:[\[(]\s*)?(?:["'{\]]|[A-Za-z_.]+\(|$)""")
_TABLE_ROW = re.compile(r"(?m)^\s*\||\|[ \t]*\r?$|\|\s*:?-{3}|-{3}:?\s*\||\|\|")
_LOOSE_PIPE = re.compile(r"(?<=\S) \| (?=\S)")
_SEAM = re.compile(
    r"\n[ \t\r]*\n|[.!?。！？][ \t\r]*[\n;；|]| \| |\|\||[-=*#~_]{3}|<(?i:sep|/doc\w*|/context)>"
    r"|\[SEP\]|(?:\[|(?i:doc|document|passage|chunk|context|source) ?|文档|片段|\n)2[\]:：.)、】]"
)
_PRINTED_DOCUMENT = re.compile(r"page_content='(.*?)'(?: metadata=\{.*\})?\s*", re.DOTALL)
_TEXT_KEYS = (
    *("page_content", "pageContent", "text", "content", "content_with_weight", "chunk_text"),
    *("chunk", "passage", "snippet", "paragraph_text", "document.content", "context", "body"),
)
_ID_KEYS = ("id", "id_", "node_id", "doc_id", "chunk_id", "segment_id", "document.id", "doc_uri")
_AROUND_ONE = ("node", "kwargs", "document", "segment", "payload", "_source")
_AROUND_ALL = ("chunks", "documents", "citations", "retrievalResults", "results", "source_nodes")
_OF_A_HIT = re.compile("score|similarity|metadata|doc|source|title|url|chunk|page")
_OF_A_REPLY = frozenset(
    "role choices generations additional_kwargs source_nodes source_documents".split()
)
_SAID_KEYS = ("answer", "response", "result", "output", "text", "content")
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "bot", "model"), "assistant"),
}


def is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def plain(value: Any) -> Any:
    """The value with numpy's arrays and scalars as Python's own, and any missing value as None."""
    if not isinstance(value, str) and hasattr(value, "tolist"):
        value = value.tolist()
    return None if is_missing(value) else value


def read_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # a column of years with one gap is floats to pandas
    if isinstance(value, Mapping | list | tuple | bytes):
        raise InputError(f"holds a {type(value).__name__}, where text is needed.")
    for attribute in ("text", "response"):  # a LangChain message, a LlamaIndex response
        if isinstance(text := getattr(value, attribute, None), str):
            return str(text)
    if isinstance(value, int | float) or type(value).__module__ in ("decimal", "datetime"):
        return str(value)
    raise InputError(f"holds a {type(value).__name__}, where text is needed.")


def unprinted(value: Any) -> Any:
    """The list or record that a text is the print of. Anything else is returned as it is."""
    is_short = isinstance(value, str) and len(value) <= 2 * MOST_CHARACTERS
    return value if not is_short or (found := structure(value)) is None else found


def unquoted(text: str) -> str:
    return inner if isinstance(inner := parsed(text), str) else text


def earlier_turns(value: Any) -> list[Turn]:
    """What comes before the user's last message, in a question that is a list of messages."""
    said = [m for m in messages.messages(unprinted(value)) if m.role in _ROLES and m.text]
    last = max((at for at, each in enumerate(said) if each.role == "user"), default=0)
    return [Turn(each.role, each.text) for each in said[:last]]


def read_question(value: Any) -> str:
    """Text, the user's last message, or a call's one argument."""
    given = unprinted(value)
    inner = arguments(given)
    if asked := [each.text for each in messages.messages(inner) if each.role == "user"]:
        return asked[-1]
    if isinstance(value, str) and inner is given and not _is_reply(inner):
        return value
    if (text := _words_in(inner)) is None and isinstance(inner, Mapping):
        raise InputError(f"holds a record of {', '.join(map(str, inner))[:200]}, and no one text.")
    return read_text(value) if text is None else text


def read_answer(value: Any) -> str:
    """Text, or that of a model's reply. An answer that is itself JSON or code stays as it is."""
    inner = unprinted(value)
    if said := [each.text for each in messages.messages(inner) if each.role == "assistant"]:
        return said[-1]
    if isinstance(value, str) and not (_is_reply(inner) or value.startswith("['")):
        return value
    return read_text(value) if (text := _words_in(inner)) is None else text


def _is_reply(value: Any) -> bool:
    """Whether it is a framework's or a provider's object."""
    return isinstance(value, Mapping) and not _OF_A_REPLY.isdisjoint(value)


def _words_in(value: Any) -> str | None:
    if isinstance(value, list | tuple):
        return _words_in(value[0]) if len(value) == 1 else None
    if not isinstance(value, Mapping):
        return value if isinstance(value, str) else None
    if "choices" in value or "generations" in value:
        return reply.text if (reply := messages.model_output(value)) else None
    inner = next(iter(value.values())) if len(value) == 1 else _first(value, _SAID_KEYS)
    return (isinstance(inner, list) and messages.text_of(inner)) or _words_in(inner)


def read_several(value: Any) -> list[str]:
    """A text, or each of a list of texts."""
    inner = unprinted(value)
    if isinstance(inner, Mapping) and isinstance(plain(inner.get("text")), list):  # SQuAD's
        inner = plain(inner["text"])
    if not isinstance(inner, list | tuple) or (
        inner is not value and not all(isinstance(each, str) for each in inner)
    ):
        return [read_answer(value)]
    texts = (each if isinstance(each, str) else plain(each) for each in inner)
    return [
        each if isinstance(each, str) else read_answer(each) for each in texts if each is not None
    ]


def read_contexts(value: Any) -> list[Context]:
    if isinstance(value, str):
        value = record if _is_document(record := unprinted(value)) else read_list(value)
    if isinstance(value, Mapping) and isinstance(inside := _first(value, _AROUND_ALL), list):
        value = inside
    if isinstance(value, Mapping) and _is_by_id(value):
        return [Context(text, str(name)) for name, text in value.items()]
    if isinstance(value, Mapping) or not isinstance(value, list | tuple):
        value = [value]
    items = [plain(each) for each in value]
    if len(items) == 1 and isinstance(items[0], list | tuple) and not _is_scored(items[0]):
        items = [plain(each) for each in items[0]]  # a batch of one query, as Chroma returns
    return [_context(each) for each in items]


def holds_passages(value: Any) -> bool:
    """Whether it is what a retriever returns: records with a text, and a score or an origin."""
    if isinstance(inner := unprinted(value), Mapping):
        inner = _first(inner, _AROUND_ALL)
    return isinstance(inner, list) and all(
        isinstance(each, Mapping)
        and _first(each, _TEXT_KEYS) is not None
        and "role" not in each
        and any(_OF_A_HIT.match(str(key)) for key in each)
        for each in inner
    )


def may_be_joined(value: Any) -> bool:
    """Whether it is one text with a seam in it, such as passages get when they are joined."""
    is_text = isinstance(value, str) and not _PRINTED_LIST.match(value)
    return is_text and bool(_SEAM.search(value.strip())) and read_contexts(value) == [value]


def read_pipe_joined(cell: str) -> list[Any]:
    """DeepEval's `retrieval_context`, which its CSV and JSON Lines files join with "|"."""
    if _PRINTED_LIST.match(cell) or "|" not in cell:
        return read_list(cell)
    if (table := _TABLE_ROW.search(cell)) or _LOOSE_PIPE.search(cell):
        raise InputError(
            f"holds {'a Markdown table' if table else 'a | within its text'}, so '|' cannot be "
            "told from the separator between contexts. Save the data as JSON, with a real list."
        )
    return cell.split("|")


def read_ids(value: Any) -> list[str]:
    """Document ids as text, from a list, a printed list, or a single id."""
    if isinstance(value, str):
        if numbers := re.fullmatch(r"\s*\[([\d,\s]*)\]\s*", value):
            return numbers[1].replace(",", " ").split()
        if value.lstrip().startswith("["):
            value = read_list(re.sub(r"^\s*\[", "['', ", value))[1:]
        elif re.search("[,;|]", value):
            raise InputError(f"holds {value[:40]!r}, which may be one id or several. Write a list.")
    several = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return ["" if is_missing(each) else read_text(plain(each)) for each in several]


def read_grades(value: Any) -> dict[str, float]:
    """The relevant ids with their grades, from ids (each of grade 1) or a dict of id to grade."""
    try:
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = ast.literal_eval(value)
        if not isinstance(value, Mapping):
            return dict.fromkeys(filter(None, read_ids(value)), 1)
        return {str(key): float(grade) for key, grade in value.items() if float(grade or 0) > 0}
    except InputError:
        raise
    except (ValueError, SyntaxError, TypeError):
        raise InputError("holds neither a list of ids nor a dict of id to number.") from None


def read_history(value: Any) -> list[Turn] | None:
    """The turns, or None if the value is not a conversation."""
    if isinstance(value, str) and _PRINTED_LIST.match(value):
        value = read_list(value)
    if not isinstance(value, list | tuple):
        return None
    turns = []
    for each in value:
        if isinstance(each, list | tuple) and len(each) == 2:
            role, content = each
        else:
            role, content = _first(each, ("role", "speaker", "type")), _first(each, _TEXT_KEYS)
        role = str(getattr(role, "value", role)).lower()
        if role == "system":
            continue
        if role not in _ROLES or not isinstance(content, str):
            return None
        turns.append(Turn(_ROLES[role], content))
    return turns


def read_list(cell: str) -> list[Any]:
    """A list that was saved as JSON or printed by Python or numpy. Other text is one item."""
    if not _PRINTED_LIST.match(cell):
        return [cell] if cell.strip() else []
    if len(cell) > 2 * MOST_CHARACTERS:
        raise InputError(f"is past the limit of {MOST_CHARACTERS:,} characters.")
    if not isinstance(value := structure(cell), list):
        fault = "cannot be read as one" if cell.rstrip().endswith("]") else "never closes"
        raise InputError(
            f"starts as a list and {fault}: {cell[:30]!r} ... {cell[-30:]!r}. It may have been "
            "cut off. Save the data as JSON Lines, with a real list."
        )
    return value


def _is_document(value: Any) -> bool:
    """A record from a database may be the passage itself, so a `text` key alone is no proof."""
    keys = ("page_content", "node", "id_", *_AROUND_ALL)
    return isinstance(value, Mapping) and not value.keys().isdisjoint(keys)


def _is_by_id(value: Mapping[Any, Any]) -> bool:
    return all(isinstance(v, str) and re.search(r"\d", str(k)) for k, v in value.items())


def _is_scored(item: Any) -> bool:
    return len(item) == 2 and sum(isinstance(plain(each), int | float) for each in item) == 1


def _context(item: Any) -> Context:
    if isinstance(item, Context):
        return item
    if isinstance(item, str) and (printed := _PRINTED_DOCUMENT.fullmatch(item)):
        return Context(printed[1])
    if item is None or isinstance(item, str | int | float):
        return Context("" if item is None else read_text(item))
    if isinstance(item, list | tuple):
        if len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], list):  # HotpotQA's
            return Context(" ".join(read_text(each).strip() for each in item[1]), item[0])
        if not _is_scored(item):
            raise InputError("holds several lists inside a list. It must be one list of passages.")
        return _context(next(each for each in item if not isinstance(plain(each), int | float)))
    inner = _first(item, _AROUND_ONE) if _first(item, _TEXT_KEYS[:4]) is None else None
    inner = inner or getattr(item, "node", None) or item
    text = inner if isinstance(inner, str) else _first(inner, ("text_resource", *_TEXT_KEYS))
    if not isinstance(text, str) and not isinstance(text := _first(text, ("text",)), str):
        keys = ", ".join(_TEXT_KEYS[:4])
        raise InputError(f"holds a {type(item).__name__} with no text under any of: {keys}.")
    ids = (_first(each, _ID_KEYS) for each in (inner, item))
    return Context(text, next((str(each) for each in ids if each is not None), None))


def _first(item: Any, keys: Iterable[str]) -> Any:
    values = (item.get(k) if isinstance(item, Mapping) else getattr(item, k, None) for k in keys)
    return next((value for value in values if value is not None), None)
