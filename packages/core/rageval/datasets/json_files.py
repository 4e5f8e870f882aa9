"""JSON and JSON Lines. Tools give either one either suffix, so the first lines decide."""

import itertools
import json
from collections.abc import Iterator
from typing import Any, TextIO

from rageval.datasets.tables import as_record, rows_of
from rageval.errors import InputError
from rageval.traces.messages import messages


def read_json(file: TextIO) -> Iterator[tuple[str, Any]]:
    """Each row, after the words that say where it is."""
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    head = list(itertools.islice(lines, 2))
    if len(head) == 2 and any(_is_row(line) for _, line in head) and head[0][1].strip() != "[":
        for number, line in itertools.chain(head, lines):
            yield f"line {number}", _parsed(line, number)
    elif head:
        file.seek(0)
        whole = _parsed(file.read(), 1)
        is_one_conversation = isinstance(whole, dict) and messages(whole.get("messages"))
        for number, row in enumerate([whole] if is_one_conversation else rows_of(whole), 1):
            yield f"sample {number}", row


def _is_row(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parsed(text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False, object_pairs_hook=_keeping_repeats)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place} is not valid JSON: {error.msg}. Mend or remove it.") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"line {first_line} is nested too deeply, or holds a huge number."
        ) from None


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    return record if len(record) == len(pairs) else as_record(*zip(*pairs, strict=True))
