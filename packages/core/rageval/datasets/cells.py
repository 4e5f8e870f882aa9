"""Reads one cell's value, in any of the forms that tools save it in."""

import ast
import io
import json
import math
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rageval.datasets.limits import MOST_CHARACTERS
from rageval.errors import InputError
from rageval.sample import Context, Turn

_PRINTED_LIST = re.compile(r"""\s*(?:array\()?\[\s*(?:["'{\]]|[A-Za-z_.]+\(|$)""")
_TABLE_ROW = re.compile(r"(?m)^\s*\||\|[ \t]*\r?$|\|\s*:?-{3}|-{3}:?\s*\||\|\|")
_LOOSE_PIPE = re.compile(r"(?<=\S) \| (?=\S)")
_TEXT_KEYS = ("page_content", "text", "content")
_ID_KEYS = ("id", "id_", "node_id", "doc_id")
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "bot", "model"), "assistant"),
}


def is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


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


def read_texts(value: Any) -> str | None:
    """Text, or a list of texts as one, as Ragas's old `ground_truths` column has them."""
    if not isinstance(value, list | tuple):
        return read_text(value)
    return "\n".join(read_text(each) for each in value if not is_missing(each)) or None


def read_contexts(value: Any) -> list[Context]:
    if isinstance(value, str):
        value = read_list(value)
    if isinstance(value, Mapping) or not isinstance(value, list | tuple):
        value = [value]
    return [_context(plain(each)) for each in value]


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
    try:
        return list(json.loads(cell, strict=False))
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            value = _evaluated(ast.parse(" ".join(_with_commas(cell.strip())), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, tokenize.TokenError):
        value = None
    if not isinstance(value, list):
        fault = "cannot be read as one" if cell.rstrip().endswith("]") else "never closes"
        raise InputError(
            f"starts as a list and {fault}: {cell[:30]!r} ... {cell[-30:]!r}. It may have been "
            "cut off. Save the data as JSON Lines, with a real list."
        )
    return value


def _with_commas(printed: str) -> Iterator[str]:
    # numpy prints no commas, and Python would join the strings on either side into one.
    ends_item = False
    for token in tokenize.generate_tokens(io.StringIO(printed).readline):
        if token.string.strip():
            starts_item = token.type in (tokenize.STRING, tokenize.NAME) or token.string in (
                "{",
                "...",
            )
            if ends_item and starts_item:
                yield ","
            yield token.string
            ends_item = token.type == tokenize.STRING or token.string in ("}", ")", "...", "None")


def _evaluated(node: ast.expr) -> Any:
    """Like `ast.literal_eval`, but `Document(page_content=...)` becomes a dict. Nothing is run."""
    match node:
        case ast.Constant(value=value) if value is Ellipsis:
            raise ValueError("numpy left items out")
        case ast.List(elts=items):
            return [_evaluated(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return _wanted(zip((getattr(key, "value", None) for key in keys), values, strict=True))
        case ast.Call(args=[only]):
            return _evaluated(only)
        case ast.Call(keywords=keywords):
            return _wanted((keyword.arg, keyword.value) for keyword in keywords)
    return ast.literal_eval(node)


def _wanted(pairs: Iterable[tuple[Any, ast.expr]]) -> dict[str, Any]:
    keys = (*_TEXT_KEYS, *_ID_KEYS, "node", "text_resource", "kwargs", "role", "speaker", "type")
    return {key: _evaluated(value) for key, value in pairs if key in keys}


def _context(item: Any) -> Context:
    if isinstance(item, Context):
        return item
    if item is None or isinstance(item, str | int | float):
        return Context("" if item is None else read_text(item))
    if isinstance(item, list | tuple):
        raise InputError("holds a list inside a list. It must be a flat list of passages.")
    item = _first(item, ("node", "kwargs")) or item
    text = _first(_first(item, ("text_resource",)) or item, _TEXT_KEYS)
    if not isinstance(text, str):
        keys = ", ".join(_TEXT_KEYS)
        raise InputError(f"holds a {type(item).__name__} with no text under any of: {keys}.")
    identifier = _first(item, _ID_KEYS)
    return Context(text, None if identifier is None else str(identifier))


def _first(item: Any, keys: Iterable[str]) -> Any:
    values = (item.get(k) if isinstance(item, Mapping) else getattr(item, k, None) for k in keys)
    return next((value for value in values if value is not None), None)
