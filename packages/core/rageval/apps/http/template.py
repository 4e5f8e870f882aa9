"""Fills in a request. A value goes in once, as data, and is never read for more placeholders."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from rageval.apps.runner import BadAppError

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")
_MESSAGES = "{{messages}}"


def filled(template: Any, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> Any:
    """A text that is one placeholder takes its value's type. A key whose value is None goes."""

    def value(found: re.Match[str]) -> Any:
        if found[1] not in values:
            raise BadAppError(
                f"The app's file uses {found[0]}, which is not among: {', '.join(values)}. Give "
                "it in a [values] table, or as a column of the questions."
            )
        return values[found[1]]

    def text(found: re.Match[str]) -> str:
        given = "" if value(found) is None else value(found)
        return escape(given if isinstance(given, str) else json.dumps(given, ensure_ascii=False))

    if isinstance(template, dict):
        items = ((key, filled(item, values)) for key, item in template.items())
        return {key: item for key, item in items if item is not None}
    if isinstance(template, list):  # so that a system message can stand before the others
        parts = (values["messages"] if t == _MESSAGES else [filled(t, values)] for t in template)
        return [each for part in parts for each in part]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return value(whole) if whole and escape is str else _PLACEHOLDER.sub(text, template)
