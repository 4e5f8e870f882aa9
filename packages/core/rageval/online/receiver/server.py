"""Runs the receiver until it is told to stop."""

import ipaddress
import signal
import socket
import sys
from collections.abc import Mapping
from typing import Any

import uvicorn

from rageval.errors import InputError
from rageval.online.receiver.app import Routes
from rageval.online.receiver.prometheus import Figures
from rageval.online.receiver.service import Receiver

TOKEN_VARIABLE = "RAGEVAL_SERVE_TOKEN"


def serve(
    host: str, port: int, token: str | None, body_limit: int, options: Mapping[str, Any]
) -> None:
    if not (token or _is_loopback(host)):
        raise InputError(
            f"{host} can be reached from other machines, so it needs a bearer token. "
            f"Set {TOKEN_VARIABLE}, or leave out --host."
        )
    figures = Figures(options["by"])
    receiver = Receiver(**options, on_result=figures.add_row, on_alert=figures.add_alert)
    figures.watch(receiver)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} of {host} cannot be used: {error}.") from None
    receiver.begin()
    app = Routes(receiver, figures, token, body_limit).app()
    server = uvicorn.Server(
        uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=3)
    )
    # uvicorn raises the signal again once it has stopped, which would cut off the last scores.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    address = f"[{host}]" if ":" in host else host
    print(f"Listening on http://{address}:{listener.getsockname()[1]}/v1/traces", file=sys.stderr)
    server.run([listener])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if left := receiver.stop():
        print(f"{left} requests wait on disk for the next start.", file=sys.stderr)
    print(
        receiver.counts, *(f"{name}: {mean}" for name, mean in receiver.rolling.items()), sep="\n"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
