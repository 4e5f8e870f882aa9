"""The TOML file that describes an HTTP app. docs/apps.md lists its keys."""

import os
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rageval.datasets.paths import compiled
from rageval.errors import InputError

_PRESETS = files(__package__) / "presets"
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Start(BaseModel):
    """A request that opens a conversation."""

    model_config = ConfigDict(extra="forbid")

    path: str
    body: dict[str, Any] = {}
    conversation: str


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str
    path: str = ""
    method: Literal["GET", "POST"] = "POST"
    headers: dict[str, str] = {}
    body: dict[str, Any] = {}
    values: dict[str, Any] = {}
    timeout: float = Field(120, gt=0)
    answer: str
    contexts: str = ""
    conversation: str = ""
    error: str = ""
    replace: str = ""
    done: str = ""
    start: Start | None = None
    secrets: list[str] = Field([], repr=False)


def read_description(path: str | os.PathLike[str]) -> Description:
    try:
        given = tomllib.loads(Path(path).expanduser().read_text("utf-8-sig"))
        secrets: list[str] = []
        found = Description(**_expanded(_with_preset(given), secrets), secrets=secrets)
        for name in ("answer", "contexts", "conversation", "error", "replace", "done"):
            compiled(getattr(found, name) or "@")
        if urlsplit(found.url).scheme not in ("http", "https"):
            raise InputError("its url must start with http:// or https://.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path}: '{key}': {fault['msg']}. docs/apps.md lists the keys.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    # In TOML, a key below [headers] belongs to that table.
    if strays := found.headers.keys() & Description.model_fields.keys():
        raise InputError(f"{path}: move '{min(strays)}' above the first [table].")
    return found


def _with_preset(given: dict[str, Any]) -> dict[str, Any]:
    if (name := given.pop("preset", None)) is None:
        return given
    known = {each.name.removesuffix(".toml"): each for each in _PRESETS.iterdir()}
    if name not in known:
        raise InputError(f"there is no preset '{name}'. They are: {', '.join(sorted(known))}.")
    return _merged(tomllib.loads(known[name].read_text("utf-8")), given)


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return {**under, **over, **{key: _merged(under[key], over[key]) for key in both}}


def _expanded(value: Any, secrets: list[str]) -> Any:
    def variable(found: re.Match[str]) -> str:
        if not (text := os.environ.get(found[1], "").strip()):
            raise InputError(f"it uses the environment variable {found[1]}, which is not set.")
        secrets.append(text)
        return text

    if isinstance(value, dict):
        return {key: _expanded(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, secrets) for item in value]
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value
