"""Reads a value back from the way JSON, Python, numpy or pydantic printed it. Nothing is run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

_TOKEN = re.compile(
    r"""(?P<text>[bu]?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"))"""
    r"|(?P<object><[\w.]++[^<>]{0,200}+>)|(?P<space>\s++)|(?P<word>[\w.+-]++)|(?P<sign>.)",
    re.DOTALL,
)
_FIELDS = re.compile(r"""\s*[a-z_]+=['"\[{]""")
_STRUCTURE = re.compile(r"""\s*(?:\{\s*["'}]|\[|[A-Z]\w+\(\w+=|array\(\[)""")
_RECORD = re.compile(r"\s*(?:\{|\w+[(=])")
_CONSTANTS = {"nan": None, "NaN": None, "null": None, "true": True, "false": False}
_FAULTS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def may_be_printed_record(text: str) -> bool:
    return bool(_RECORD.match(text))


def structure(text: str) -> Any:
    """The list or dict that `text` is, or None. `Document(id="a")` is a dict."""
    is_fields = _FIELDS.match(text)  # pydantic's str(): `content='a' id='b'`
    if not (is_fields or _STRUCTURE.match(text)):
        return None
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            source = "".join(_mended(f"_({text})" if is_fields else text))
            value = _evaluated(ast.parse(source, mode="eval").body)
    except _FAULTS:
        return None
    return value if isinstance(value, list | dict) else None


def _mended(printed: str) -> Iterator[str]:
    """As Python source: with the commas that numpy and pydantic omit, and line breaks escaped."""
    ends_item = is_apart = False
    for match in _TOKEN.finditer(printed):
        kind, token = match.lastgroup, match[0]
        if kind == "space":
            is_apart = True
            continue
        if kind == "sign" and token in "'\"#":
            raise ValueError("a quote is out of place")
        if ends_item and (kind != "sign" or (token in "{[(" and is_apart)):
            if not is_apart:  # Python would join the two, and lose the apostrophe between them
                raise ValueError("a quote is out of place")
            yield ","
        yield "None" if kind == "object" else token.replace("\n", r"\n").replace("\r", r"\r")
        ends_item, is_apart = kind != "sign" or token in "}])", False


def _evaluated(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=value) if value is Ellipsis:
            raise ValueError("numpy left items out")
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_evaluated(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {k and _evaluated(k): _field(v) for k, v in zip(keys, values, strict=True)}
        case ast.Call(args=[only]):
            return _evaluated(only)
        case ast.Call(args=[], keywords=keywords):
            return {each.arg: _field(each.value) for each in keywords}
    return ast.literal_eval(node)


def _field(node: ast.expr) -> Any:
    """A date or an enum in a document's metadata must not cost the document."""
    try:
        return _evaluated(node)
    except ValueError:
        return None
