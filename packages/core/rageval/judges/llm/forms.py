"""The shape of a reply: one required key for each item, so that none can be skipped."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rageval.calls.failures import UnusableReplyError
from rageval.judges.llm.replies import json_values

_YES = {"true", "1", "1.0", "yes", "supported", "useful", "是", "支持", "有用"}
_NO = {
    *("false", "0", "0.0", "no", "unsupported", "not supported", "contradicted", "not useful"),
    *("useless", "否", "不是", "不支持", "无用", "没用"),
    *("not stated", "矛盾", "未提及"),
}
CONTRADICTED, NOT_STATED = "contradicted", "not stated"
_WHY_NOT = {
    CONTRADICTED: CONTRADICTED,
    "矛盾": CONTRADICTED,
    NOT_STATED: NOT_STATED,
    "未提及": NOT_STATED,
}
_ITEM_KEY = re.compile(r"[A-Z]\d+")


class Ruling(NamedTuple):
    verdict: bool
    reason: str | None
    """For a claim with no support, it begins with which kind of fault that is."""
    passages: tuple[int, ...] = ()
    """They count from 1."""
    claim: str = ""


@dataclass(frozen=True)
class Slot:
    """One kind of value in a reply."""

    name: str
    schema: dict[str, Any]
    sketch: str
    """How the prompt shows it, for servers that ignore schemas."""
    read: Callable[[Any], Any]
    tokens: int
    """The usual length of one, for estimates."""
    optional: bool = False


class Form:
    def __init__(self, slots: Mapping[str, Slot]) -> None:
        self.slots = slots
        self._required = [key for key, slot in slots.items() if not slot.optional]

    @property
    def tokens(self) -> int:
        return sum(slot.tokens for slot in self.slots.values())

    @property
    def schema(self) -> dict[str, Any]:
        kinds = {slot.name: slot.schema for slot in self.slots.values() if not _is_plain(slot)}
        properties = {
            key: slot.schema if _is_plain(slot) else {"$ref": f"#/$defs/{slot.name}"}
            for key, slot in self.slots.items()
        }
        return record(**properties) | ({"$defs": kinds} if kinds else {})

    @property
    def sketch(self) -> str:
        firsts = {slot.name: key for key, slot in reversed(list(self.slots.items()))}
        parts = (
            f'"{key}": {slot.sketch}' + (", ..." if _ITEM_KEY.fullmatch(key) else "")
            for key, slot in self.slots.items()
            if firsts[slot.name] == key
        )
        return "{" + ", ".join(parts) + "}"

    def made_up(self, data: Mapping[str, Any], unique: str) -> dict[str, Any]:
        """Values of the usual size for a dry run, in which each sentence is one claim."""
        sentences = data.get("sentences")
        ruling = Ruling(True, None)
        values = {"flag": False, "verdict": ruling, "use": ruling, "facts": [ruling], "texts": []}
        return {
            key: [sentences[key]]
            if slot is CLAIMS and isinstance(sentences, dict)
            else slot.schema["enum"][0]
            if "enum" in slot.schema
            else values.get(slot.name, f"{key} {unique[:16]}")
            for key, slot in self.slots.items()
        }

    def read(self, reply: str) -> dict[str, Any]:
        """A value for every key, or an error. Part of an answer is no answer."""
        problem, readings = UnusableReplyError("it holds no JSON."), []
        for value in json_values(reply):
            try:
                keyed = self._keyed(value)
                readings.append({k: s.read(keyed[k]) for k, s in self.slots.items() if k in keyed})
            except UnusableReplyError as error:
                problem = error
        if not readings:
            raise problem
        if any(reading != readings[0] for reading in readings):
            raise UnusableReplyError("it holds two answers that differ.")
        return readings[0]

    def _keyed(self, value: Any) -> dict[str, Any]:
        if isinstance(value, list):
            value = self._from_list(value)
        if not isinstance(value, dict):
            raise UnusableReplyError("it is no JSON object.")
        known = {key.casefold(): key for key in self.slots}
        keyed = {known.get(str(k).strip().casefold(), str(k)): item for k, item in value.items()}
        if len(keyed) == 1 and keyed.keys().isdisjoint(self.slots):
            ((wrapper, inner),) = keyed.items()
            if isinstance(inner, list | dict) and not _ITEM_KEY.fullmatch(wrapper):
                return self._keyed(inner)
        if missing := [key for key in self._required if key not in keyed]:
            raise UnusableReplyError(f"it has nothing for {', '.join(missing)}.")
        if extra := [key for key in keyed if _ITEM_KEY.fullmatch(key) and key not in self.slots]:
            raise UnusableReplyError(f"it answers {', '.join(extra)}, which was not asked.")
        return keyed

    def _from_list(self, items: list[Any]) -> dict[str, Any]:
        if not len(self._required) <= len(items) <= len(self.slots):
            raise UnusableReplyError(f"it has {len(items)} entries for {len(self.slots)} items.")
        keyed = {}
        for key, item in zip(self.slots, items, strict=False):
            # An entry that names its item is believed over its position.
            fields = item if isinstance(item, dict) else {}
            if len(fields) == 1 and fields.keys() <= self.slots.keys():
                keyed.update(fields)
            else:
                labels = (str(fields.get(name)) for name in ("id", "key", "claim", "sentence"))
                keyed[next((label for label in labels if label in self.slots), key)] = item
        return keyed


def numbered(letter: str, count: int, slot: Slot) -> dict[str, Slot]:
    return {f"{letter}{number}": slot for number in range(1, count + 1)}


def one_of(names: Sequence[str]) -> Slot:
    known = {_word(name): name for name in names}

    def read(value: Any) -> str:
        if (word := re.sub(r"(?<=\d)\.0$", "", _word(value))) not in known:
            raise UnusableReplyError(f"{str(value)[:40]!r} is none of the levels.")
        return known[word]

    sketch = " | ".join(json.dumps(name, ensure_ascii=False) for name in names)
    return Slot("level", {"type": "string", "enum": list(names)}, sketch, read, 4)


def record(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _is_plain(slot: Slot) -> bool:
    return len(slot.schema) == 1


def _word(value: Any) -> str:
    return str(value).strip().rstrip(".。").replace("_", " ").casefold()


def _flag(value: Any) -> bool:
    if (word := _word(value)) not in _YES and word not in _NO:
        raise UnusableReplyError(f"{str(value)[:40]!r} is neither true nor false.")
    return word in _YES


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise UnusableReplyError(f"{str(value)[:40]!r} is not text.")
    return value.strip().encode(errors="replace").decode()


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _ruling(value: Any) -> Ruling:
    if not isinstance(value, dict):
        value = {"verdict": value}
    verdicts = {_flag(value[key]) for key in ("supported", "useful", "verdict") if key in value}
    if len(verdicts) != 1:
        raise UnusableReplyError("an entry has no verdict, or two that differ.")
    named = str(value.get("passages", value.get("passage")))
    passages = tuple(dict.fromkeys(map(int, re.findall(r"(?<![-\d])\d{1,6}(?!\d)", named))))
    verdict, why = verdicts.pop(), _WHY_NOT.get(_word(value.get("verdict")))
    if not verdict and "contradicted" in value:
        why = CONTRADICTED if _word(value["contradicted"]) in _YES else NOT_STATED
    said = why, _text(str(value.get("reason") or ""))
    return Ruling(verdict, ": ".join(filter(None, said)) or None, passages)


def _checked_claims(value: Any) -> list[Ruling]:
    return [
        _ruling(each)._replace(claim=_text(each.get("claim", "")) if isinstance(each, dict) else "")
        for each in _items(value)
    ]


_STRING, _BOOLEAN = {"type": "string"}, {"type": "boolean"}
_SUPPORT: dict[str, dict[str, Any]] = {
    "reason": _STRING,
    "passages": {"type": "array", "items": {"type": "integer"}},
    "supported": _BOOLEAN,
    "contradicted": _BOOLEAN,
}
_SUPPORT_SKETCH = (
    '"reason": text, "passages": [number], "supported": boolean, "contradicted": boolean'
)

TEXT = Slot("text", _STRING, "text", _text, 18)
FLAG = Slot("flag", _BOOLEAN, "boolean", _flag, 6)
ASIDE_FLAG = replace(FLAG, optional=True)
"""It comes last. A reply that leaves it out still has all that was asked about each item."""
CLAIMS = Slot(
    "claims",
    {"type": "array", "items": _STRING},
    "[claim, ...]",
    lambda value: [claim for claim in map(_text, _items(value)) if claim],
    32,
)
TEXTS = Slot("texts", CLAIMS.schema, "[text, ...]", CLAIMS.read, 24)
SUPPORT = Slot("verdict", record(**_SUPPORT), "{" + _SUPPORT_SKETCH + "}", _ruling, 36)
CHECKED_CLAIMS = Slot(
    "facts",
    {"type": "array", "items": record(claim=_STRING, **_SUPPORT)},
    '[{"claim": text, ' + _SUPPORT_SKETCH + "}, ...]",
    _checked_claims,
    72,
)
USEFULNESS = Slot(
    "use",
    record(reason=_STRING, useful=_BOOLEAN),
    '{"reason": text, "useful": boolean}',
    _ruling,
    30,
)
