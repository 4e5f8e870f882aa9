"""The default models, read from tiers.toml."""

import tomllib
from importlib.resources import files
from typing import Any

TIER: dict[str, Any] = tomllib.loads((files(__package__) / "tiers.toml").read_text("utf-8"))[
    "default"
]


def revision_of(source: str) -> str | None:
    """A default model is pinned, also when the user names it."""
    pinned = (each for each in TIER.values() if isinstance(each, dict))
    return next((each["revision"] for each in pinned if each["source"] == source), None)
