"""Records in a passage, as JSON or as Python prints them, and the fields of the things in them."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_START = re.compile(r"""^[^\n{\[]{0,60}?(\{\s*["']|\[\s*\{)""", re.MULTILINE)
_PYTHON_PART = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|[][{}'"]""")
_NAMING_KEY = re.compile(
    r"(?:^| )(?:name|title|id|sku|item|product|plan|model)$|名称|姓名|编号|单号", re.IGNORECASE
)
_JOINT = re.compile(r"_|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_HOURS = re.compile(r"(\d{1,2}):(\d{1,2}) ?- ?(\d{1,2}):(\d{1,2})")
_DECIMAL = re.compile(r"-?\d+\.\d+")
LONGEST_NAME = 120
_DEEPEST, _MOST_TRIES, _MOST_LISTED, _SHORT = 20, 50, 8, 24


class Field(NamedTuple):
    """Fields of one object share a `row`. Things of one `family` are of a kind, as in a list."""

    thing: str
    key: str
    value: str
    row: object
    family: str


def records(passage: str) -> Iterator[tuple[int, int, Any]]:
    """The start, end and value of each."""
    end = failures = 0
    for opening in _START.finditer(passage):
        if (start := opening.start(1)) >= end and failures < _MOST_TRIES:
            try:
                value, end = _parsed(passage, start)
            except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                failures += 1
            else:
                yield start, end, value


def _parsed(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(parse_float=str).raw_decode(text, start)
    except ValueError:
        depth = 0
        for part in _PYTHON_PART.finditer(text, start):
            if part[0] in ("'", '"'):  # a string that never ends
                break
            if not (depth := depth + (part[0] in "[{") - (part[0] in "]}")):
                return ast.literal_eval(text[start : part.end()]), part.end()
        raise


def fields(value: Any) -> Iterator[Field]:
    return _fields(value, Field("", "", "", object(), ""), 0, is_item=True)


def _fields(value: Any, at: Field, depth: int, *, is_item: bool = False) -> Iterator[Field]:
    is_nested = isinstance(value, list) and any(isinstance(each, dict | list) for each in value)
    if depth > _DEEPEST or not (is_nested or isinstance(value, dict)):
        yield at._replace(value=_text(value))
    elif is_nested:
        for item in value:
            yield from _fields(item, at, depth + 1, is_item=True)
    else:
        yield from _object(
            {_JOINT.sub(" ", str(k)): v for k, v in value.items()}, at, depth, is_item
        )


def _object(value: dict[str, Any], at: Field, depth: int, is_item: bool) -> Iterator[Field]:
    plain = {k: str(v) for k, v in value.items() if type(v) in (str, int) and len(str(v)) < 60}
    naming = [v for k, v in plain.items() if _NAMING_KEY.search(k)][:2]
    if len(value) == 2 and naming and "value" in value:  # a key and its value, spelled out
        yield from _fields(value["value"], at._replace(key=naming[0].strip()), depth + 1)
        return
    if is_item and not (naming or at.thing):
        own = [v for k, v in plain.items() if type(value[k]) is str and not _DECIMAL.fullmatch(v)][
            :1
        ]
    else:
        own = naming
    at = at._replace(row=object())
    if own:
        thing = _joined(at.thing, "" if is_item else at.key, *own)
        at = Field(
            thing,
            "",
            "",
            at.row,
            _joined(at.family, at.key if is_item else at.key.rpartition(" ")[0] or "."),
        )
    elif at.key and 1 < len(value) <= _MOST_LISTED and all(map(_is_figure, value.values())):
        # Opening hours by the day, say, are read together.
        yield at._replace(value="; ".join(f"{k} {_text(v)}" for k, v in value.items()))
        return
    for key, item in value.items():
        if not (item in naming and (item == at.thing or not any(map(str.isdigit, item)))):
            yield from _fields(item, at._replace(key=_joined(at.key, key)), depth + 1)


def _is_figure(value: Any) -> bool:
    text = _text(value)
    return len(text) <= _SHORT and (any(map(str.isdigit, text)) or text.lower() == "closed")


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))[-LONGEST_NAME:]


def _text(value: Any) -> str:
    if value is None:  # which is not "no"
        return "unknown"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if hours := _HOURS.fullmatch(text := str(value)):
        return "{}:{:02}-{}:{:02}".format(*map(int, hours.groups()))
    return text
