"""What can be known of a framework's model object, whichever class it has."""

import copy
import re
import uuid
from collections.abc import Mapping
from typing import Any, TypeVar

from rageval._util.secrets import without_keys

M = TypeVar("M")

UNNAMED = "instance"
"""A setting that is for the cache alone, and no part of a run's description."""

_NAMES = ("model_name", "model", "model_id", "model_path", "deployment_name", "repo_id")
_ADDRESS = "base_url|api_base|endpoint|^host$"
_DECIDES_REPLIES = re.compile(
    rf"{_ADDRESS}|deployment|engine|version|region|dimensions|^size$|seed"
    r"|^top_|reasoning|thinking|num_ctx|n_ctx|system_prompt|instruction"
)


def model_name(model: object) -> str:
    names = (getattr(model, attribute, None) for attribute in _NAMES)
    known = (name for name in names if isinstance(name, str) and name not in ("", "unknown"))
    return next(known, type(model).__name__)


def public_settings(model: object) -> dict[str, Any]:
    """What tells this model's replies from another's in the cache. Never a key."""
    settings = {
        name: without_keys(value).partition("?")[0] if isinstance(value, str) else value
        for name, value in getattr(model, "__dict__", {}).items()
        if isinstance(value, str | int | float) and _DECIDES_REPLIES.search(name)
    }
    if model_name(model) == type(model).__name__:
        # Two nameless models of one class may be anything, so neither gets the other's replies.
        settings[UNNAMED] = uuid.uuid4().hex
    return {"class": type(model).__qualname__, **settings}


def address_in(settings: Mapping[str, Any]) -> str | None:
    return next((str(v) for name, v in settings.items() if v and re.search(_ADDRESS, name)), None)


def at_temperature_zero(model: M) -> M:
    """A copy, since the app may use the same object to write its answers."""
    if not hasattr(model, "temperature") or model.temperature == 0:
        return model
    twin = copy.copy(model)
    object.__setattr__(twin, "temperature", 0)
    return twin
