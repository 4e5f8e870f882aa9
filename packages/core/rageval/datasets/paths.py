"""Reaches into nested data: by dotted names, or by a JMESPath expression."""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

from rageval.datasets.cells import plain, unprinted
from rageval.datasets.names import may_hold_fields
from rageval.datasets.printed import may_be_printed_record
from rageval.errors import InputError

_DEEPEST = 3
_AN_ID = re.compile(r"\d$|\d.*\d|.{40}")
_NOT_ASCII = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`)|\w*[^\W\x00-\x7f]\w*""")


def flattened(record: Mapping[Any, Any], prefix: str = "", depth: int = 0) -> dict[Any, Any]:
    """The row's cells, and under dotted names what its `inputs`, `output` and the like hold."""
    cells: dict[Any, Any] = {}
    for key, cell in record.items():
        if prefix and _AN_ID.search(str(key)):
            continue
        cells[name := f"{prefix}{key}" if prefix else key] = value = plain(cell)
        may_be_record = isinstance(value, Mapping) or (
            isinstance(value, str) and may_be_printed_record(value)
        )
        if may_be_record and depth < _DEEPEST and may_hold_fields(name):
            inner = unprinted(value)
            if isinstance(inner, Mapping):
                cells = flattened(inner, f"{name}.", depth + 1) | cells
    return cells


def lookup(record: Any, path: str) -> Any:
    """What is at `path`, or None. A cell that holds JSON is entered too."""
    if isinstance(record, Mapping):
        record = {key: unprinted(plain(cell)) for key, cell in record.items() if str(key) in path}
    return search(path, record)


def search(path: str, value: Any) -> Any:
    from jmespath.exceptions import JMESPathError

    try:
        return compiled(path)(value)
    except JMESPathError:  # a function was given a value of the wrong type
        return None


@lru_cache(maxsize=256)
def compiled(path: str) -> Callable[[Any], Any]:
    import jmespath

    # JMESPath itself wants Chinese keys quoted, `[0]` for `.0`, and no `$.` in front.
    spelled = _NOT_ASCII.sub(lambda found: found[1] or f'"{found[0]}"', path.removeprefix("$."))
    try:
        expression = jmespath.compile(re.sub(r"(?<=[\w\]\"])\.(\d+)\b", r"[\1]", spelled))
    except jmespath.exceptions.JMESPathError:
        raise InputError(
            f"'{path}' is no JMESPath expression, such as output.docs[].text."
        ) from None
    return lambda value: expression.search(value, _options())


@cache
def _options() -> Any:
    from jmespath import Options, functions

    class WithSplit(functions.Functions):
        @functions.signature({"types": ["string"]}, {"types": ["string"]})
        def _func_split(self, text: str, separator: str) -> list[str]:
            parts = text.split(separator.replace(r"\n", "\n") or None)
            return [part.strip() for part in parts if part.strip()]

    return Options(custom_functions=WithSplit())
