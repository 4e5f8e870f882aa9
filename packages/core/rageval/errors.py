"""What can go wrong, sorted by what the caller should do about it."""

import importlib
from types import ModuleType
from typing import Any, Literal

Cause = Literal["budget", "key", "quota", "model", "unavailable", "interrupted", "other"]


class RagEvalError(Exception):
    """Base of every error that rageval raises on purpose."""


class InputError(RagEvalError, ValueError):
    """The data or the settings cannot be used. The message names the cause and the fix."""


class _MissingExtraError(InputError, ImportError):
    """An ImportError too, since that is what code around an optional import catches."""


class JudgeError(RagEvalError):
    """One judgement could not be made. Its scores are `failed`, and the run goes on.

    `detail` is what differs between like failures, such as a reply. It is printed on a second line.
    """

    detail: str | None = None

    def __init__(self, *args: object, detail: str | None = None) -> None:
        super().__init__(*args)
        self.detail = detail

    def __str__(self) -> str:
        return super().__str__() + (f"\n{self.detail}" if self.detail else "")


class RunStoppedError(RagEvalError):
    """No further call can succeed, and `cause` says why. `result` holds what was finished."""

    result: Any = None
    cause: Cause = "other"

    def __init__(self, *args: object, cause: Cause = "other") -> None:
        super().__init__(*args)
        self.cause = cause


def install_hint(extra: str) -> str:
    # The name alone would fetch a stranger's package from PyPI, so the hint uses a path.
    return f'pip install ".[{extra}]" in a clone of rageval (the rageval[{extra}] extra)'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise _MissingExtraError(
            f"{purpose} needs {module}, which is not installed. Run {install_hint(extra)}."
        ) from error
