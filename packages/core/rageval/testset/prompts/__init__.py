"""The writer's and the critic's instructions, as data: one TOML file for each language."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def wording(language: str) -> dict[str, str]:
    return tomllib.loads((files(__name__) / f"{language}.toml").read_text(encoding="utf-8"))
