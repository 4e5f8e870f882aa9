"""The default models, read from tiers.toml."""

import tomllib
from importlib.resources import files
from typing import Any

TIER: dict[str, Any] = tomllib.loads((files(__package__) / "tiers.toml").read_text("utf-8"))[
    "default"
]
MODELS: dict[str, dict[str, Any]] = {k: v for k, v in TIER.items() if isinstance(v, dict)}


def default_named(source: str) -> dict[str, Any] | None:
    return next((each for each in MODELS.values() if each["source"] == source), None)


def revision_of(source: str) -> str | None:
    """A default model is pinned, also when the user names it."""
    return (default_named(source) or {}).get("revision")
