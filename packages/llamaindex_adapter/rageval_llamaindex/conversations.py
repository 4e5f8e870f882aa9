"""Which conversation a request belongs to. LlamaIndex keeps that in objects, most with no id."""

import uuid
import weakref
from collections.abc import Mapping
from typing import Any

from llama_index.core.memory import Memory
from llama_index.core.storage.chat_store import SimpleChatStore

_ids: dict[int, str] = {}


def conversation_of(app: Any, arguments: Mapping[str, Any]) -> str | None:
    """That of an agent's `memory`, or of a chat engine's own memory."""
    start = arguments.get("start_event")
    memory = start.get("memory", None) if start is not None else None
    if memory is None and arguments.get("chat_history") is None:
        memory = getattr(app, "_memory", None)
    if isinstance(memory, Memory):
        return memory.session_id
    if (store := getattr(memory, "chat_store", None)) is None:
        return None
    key: str = memory.chat_store_key  # type: ignore[union-attr]
    if not isinstance(store, SimpleChatStore):
        return key
    if id(memory) not in _ids:
        weakref.finalize(memory, _ids.pop, id(memory), None)
    if id(memory) not in _ids or not store.get_messages(key):  # it is new, or was reset
        _ids[id(memory)] = uuid.uuid4().hex
    return _ids[id(memory)]
