"""`RunConfig`."""

from dataclasses import dataclass
from typing import Any

__all__ = ["RunConfig"]


@dataclass
class RunConfig:
    """`max_workers` and `timeout` count. rageval retries by the kind of error, on its own."""

    timeout: float = 180
    max_retries: int = 10
    max_wait: float = 60
    max_workers: int = 16
    exception_types: Any = (Exception,)
    log_tenacity: bool = False
    seed: int = 42
