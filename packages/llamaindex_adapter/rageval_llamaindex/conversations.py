"""Which conversation a request belongs to, where its memory says so."""

import re
import uuid
import weakref
from collections.abc import Mapping
from typing import Any

_unnamed: dict[int, str] = {}
_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def conversation_of(app: Any, arguments: Mapping[str, Any]) -> str | None:
    """That of an agent's `memory`, or of a chat engine's own if the app has named it.

    An engine's default memory keeps its id when it is reset, and may serve every user.
    """
    start = arguments.get("start_event")
    if (given := None if start is None else start.get("memory", None)) is not None:
        if id(given) not in _unnamed:
            _unnamed[id(given)] = uuid.uuid4().hex
            weakref.finalize(given, _unnamed.pop, id(given), None)
        return _name(given) or _unnamed[id(given)]
    own = None if arguments.get("chat_history") else _name(getattr(app, "_memory", None))
    return None if _MADE_UP.fullmatch(own or "") else own


def _name(memory: Any) -> str | None:
    name = getattr(memory, "session_id", None) or getattr(memory, "chat_store_key", None)
    return None if name in (None, "chat_history") else str(name)
