"""The one filter that keeps keys out of logs, spans and run files."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

_KEY_LIKE = re.compile(
    r"\b(?:sk|key|gsk|xai|hf)[-_][\w*-]{8,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURE = re.compile(
    r"(?:secret|pass(?:word|wd|phrase)|credential|authorization)s?\b|\b(?:pwd|bearer|cookies?)\b"
    r"|(?:api|access|private|subscription|licen[cs]e) ?keys?\b|(?:token|\bauth|\bpass)$"
    r"|\b(?:extra|default|http|request) headers\b"
)
_DOUBTFUL = re.compile(r"\b(?:keys?|tokens?|auth|ur[li]s?|dsn|headers?|connection|webhook)\b")
_DIGEST = "sha256:"


def without_keys(text: str, *secrets: str) -> str:
    """Servers and clients quote the key in their errors, and errors go into run files."""
    for secret in filter(None, map(str, secrets)):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
    return _KEY_LIKE.sub("[key]", text)


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    return bool(_SURE.search(_words(name)))


def storable(value: Any, name: str = "") -> Any:
    """JSON values without the sure secrets. A doubtful one becomes a digest, to show a change."""
    if value is None or isinstance(value, int | float) or str(value).startswith(_DIGEST):
        return value
    if _DOUBTFUL.search(_words(name)) or (isinstance(value, str) and _KEY_LIKE.search(value)):
        return _DIGEST + hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
    if isinstance(value, Mapping):
        return {k: storable(v, k) for k, v in value.items() if not _is_secret(k, v)}
    return [storable(item) for item in value] if isinstance(value, list) else value


def secrets_in(value: Any, is_suspect: bool = False) -> Iterator[str]:
    """The texts among settings that `storable` would not keep."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            is_named = names_a_secret(str(name)) or bool(_DOUBTFUL.search(_words(str(name))))
            yield from secrets_in(item, is_suspect or is_named)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, is_suspect)
    elif is_suspect and isinstance(value, str):
        yield value


def _is_secret(name: str, value: Any) -> bool:
    counts_tokens = isinstance(value, int | float) and "token" in name.lower()
    return names_a_secret(name) and not (counts_tokens or isinstance(value, bool))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
