"""Retrieved documents on spans, in each framework's form."""

from collections.abc import Iterator, Mapping
from typing import Any

from rageval.sample import Context
from rageval.traces.payloads import DEEPEST, first_of, mapping, parsed, spoken, unwrapped

_PASSAGE_KEYS = frozenset(
    """context contexts documents docs passages chunks retrieved retrieved_docs retrieved_contexts
    retrieved_documents context_str summaries""".split()
)


_TEXT_KEYS = (
    "page_content",
    "pageContent",
    "content",
    "text",
    "chunk",
    "snippet",
    "passage",
    "body",
)
_SIGNS = frozenset(("page_content", "pageContent", "id_", "node", "lc", "data"))


class Document(Context):
    """A passage that has `metadata`, some of which its prompt may show."""

    metadata: Mapping[str, Any] = {}


def with_metadata(text: str, identifier: Any, metadata: Any) -> Context:
    found = Document(text, None if identifier in (None, "") else str(identifier))
    if metadata:
        found.metadata = mapping(parsed(metadata))
    return found


def document(value: Any) -> Context | None:
    """A LangChain document or a LlamaIndex node."""
    if isinstance(value, str) and value.startswith(('{"node"', '{"id_"')):
        value = parsed(value)
    if _SIGNS.isdisjoint(fields := mapping(value)):
        return None
    if "page_content" not in fields:
        fields = unwrapped(fields)
        fields = mapping(fields.get("node")) or fields
    text = fields.get("page_content", fields.get("pageContent"))
    if "id_" in fields:
        text = fields.get("text", mapping(fields.get("text_resource")).get("text"))
    if not isinstance(text, str):
        return None
    identifier, metadata = first_of(fields, "id_", "id"), first_of(fields, "metadata", "extra_info")
    return with_metadata(text, identifier, metadata)


def document_list(value: Any) -> list[Context] | None:
    """What a retriever returned, or None unless every item has its text."""
    if isinstance(value, Mapping):
        value = next(
            (value[key] for key in ("documents", "output", "nodes", "results") if key in value),
            None,
        )
    if not isinstance(value, list):
        return None
    found = list(map(passage, value))
    return None if None in found else [each for each in found if each is not None]


def document_lists(value: Any, depth: int = 0) -> Iterator[list[Context]]:
    """Each list of documents anywhere in a value."""
    if depth > DEEPEST:
        return
    if isinstance(value, list):
        found = [document(item) for item in value]
        if documents := [each for each in found if each is not None]:
            yield documents
        for item, known in zip(value, found, strict=True):
            if known is None and isinstance(item, list | Mapping):
                yield from document_lists(item, depth + 1)
    elif isinstance(value, Mapping):
        if (single := document(value)) is not None:
            yield [single]
            return
        for key, item in value.items():
            if key in _PASSAGE_KEYS and isinstance(item, list) and (listed := document_list(item)):
                yield listed
            elif type(item) is not str and isinstance(item, list | Mapping):
                yield from document_lists(item, depth + 1)


def joined_passages(value: Any) -> Iterator[str]:
    """Text that a state or a template calls its context."""
    for key, item in mapping(value).items():
        if key in _PASSAGE_KEYS and (item == [] or isinstance(item, str)):
            yield item or ""


def passage(item: Any) -> Context | None:
    """A text, or a record that has one. The record's other fields are its metadata."""
    if (found := document(item)) is not None:
        return found
    fields = mapping(item)
    key = next((key for key in _TEXT_KEYS if spoken(fields.get(key))), None)
    if key is None:
        return Context(item) if spoken(item) else None
    others = {name: each for name, each in fields.items() if name not in (key, "id")}
    for nested in ("metadata", "meta"):
        others |= mapping(parsed(others.pop(nested, None)))
    return with_metadata(fields[key], fields.get("id"), others)
