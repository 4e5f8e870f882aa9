"""The JSON that frameworks put on spans."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_PRINTED_OBJECT = re.compile(
    r"<[\w.]+[ (].*>|[A-Z][a-z]+[A-Z]\w+\(\)|[A-Z]\w+\(\w+=.*|__REDACTED__", re.DOTALL
)
DEEPEST = 12
_LONGEST_PRINTED = 1 << 20


def parsed(value: Any) -> Any:
    """The value that JSON text holds. Anything else is returned as it is."""
    if isinstance(value, str) and value[:1] in ("{", "[", '"'):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def printed(text: str) -> Any:
    """The list or dict that a text holds, as JSON or as Python prints it. Or else the text."""
    if (found := parsed(text.strip())) is not None and not isinstance(found, str):
        return found
    if text.lstrip()[:1] in ("{", "[") and len(text) < _LONGEST_PRINTED:
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(_Objects().visit(ast.parse(text.strip(), mode="eval")))
    return text


class _Objects(ast.NodeTransformer):
    """`Document(id="a")` becomes a dict, and `Decimal("1.5")` the text that it is."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if node.args or not node.keywords:
            return ast.Constant(ast.unparse(node))
        keys: list[ast.expr | None] = [ast.Constant(each.arg) for each in node.keywords]
        return ast.Dict(keys, [self.visit(each.value) for each in node.keywords])


def first_of(fields: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (found := fields.get(key)) is not None:
            return found
    return None


def arguments(value: Any) -> Any:
    """A call's one argument, or its named ones, out of a decorator's `args` and `kwargs`."""
    fields = mapping(value)
    is_alone = fields.keys() == {"args"} and isinstance(fields["args"], list)
    if not (is_alone or {"args", "kwargs"} <= fields.keys()):
        return value
    given, named = fields["args"] or [], mapping(fields.get("kwargs"))
    if len(given) == 1 and not named:
        return given[0]
    return {**{f"#{at}": each for at, each in enumerate(given)}, **named}


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each plain value at any depth, after the keys that lead to it."""
    if depth > DEEPEST or value is None:
        return
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, f"{path} {key}".strip(), depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, path, depth + 1)
    else:
        yield path, value


def is_cut(value: Any) -> bool:
    """Whether a value that should be JSON stops short."""
    return (
        isinstance(value, str) and value.startswith(('{"', "[{", '["')) and parsed(value) is value
    )


def mapping(value: Any) -> Mapping[str, Any]:
    # Nearly all are dicts or None, and the abstract class is slow to ask.
    return value if type(value) is dict or (value and isinstance(value, Mapping)) else {}


def spoken(value: Any) -> str | None:
    """The value if it is someone's words, and not blank or a printed Python object."""
    if isinstance(value, str) and value.strip() and not _PRINTED_OBJECT.fullmatch(value):
        return value
    return None


def unwrapped(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    if fields.get("lc") or fields.keys() == {"type", "data"}:
        return mapping(fields.get("kwargs") or fields.get("data"))
    return fields
