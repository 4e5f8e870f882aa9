"""Connects to Ray. A cluster that this starts reports to nobody."""

import logging
import os
import socket
from functools import cache
from typing import Any


def init_ray(address: str | None, **options: Any) -> None:
    import ray

    if address not in (None, "local") or (address is None and os.environ.get("RAY_ADDRESS")):
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        return
    # Even with usage statistics off, a new head node asks the clouds' metadata addresses where it
    # runs. So its daemons get a proxy that leads nowhere, and its workers get the user's back.
    quiet = _quiet_environment()
    before = {name: os.environ[name] for name in quiet if name in os.environ}
    proxies = {
        name: os.environ.get(name, os.environ.get(name.upper(), ""))
        for name in ("http_proxy", "no_proxy")
    }
    os.environ.update(quiet)
    try:
        ray.init(
            address,
            include_dashboard=False,
            runtime_env={"env_vars": proxies},
            logging_level=logging.ERROR,
            log_to_driver=False,
            **options,
        )
    finally:
        for name in quiet:
            del os.environ[name]
        os.environ.update(before)


def _quiet_environment() -> dict[str, str]:
    return {
        "RAY_USAGE_STATS_ENABLED": "0",
        "http_proxy": f"http://127.0.0.1:{_dead_end().getsockname()[1]}",
        "no_proxy": "localhost,127.0.0.1",
    }


@cache
def _dead_end() -> socket.socket:
    """A port that is ours, and that refuses every connection."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held
