"""Flags for reading traces from a platform, and for writing scores to one."""

import argparse
import logging
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rageval.cli import flags
from rageval.errors import InputError, RunStoppedError
from rageval.sample import Sample

if TYPE_CHECKING:
    from rageval.connectors.base import Connector

_log = logging.getLogger("rageval")
_CLASSES = {name.lower(): name for name in ("Phoenix", "MLflow", "Langfuse", "LangSmith")}


def add_source(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("traces in a platform, with phoenix:PROJECT as the FILE")
    add = group.add_argument
    add("--since", metavar="WHEN", help="as 90m, 7d or 2026-03-01 (default: 1d)")
    add("--sample-rate", type=float, metavar="R", help="share of traces (default: 1)")
    return group


def add_write_to(parser: argparse._ActionsContainer) -> None:
    names = ", ".join(_CLASSES)
    parser.add_argument(
        "--write-to", metavar="PLATFORM[:PROJECT]", help=f"write each score to its trace in {names}"
    )


def source(arguments: argparse.Namespace) -> "Connector | None":
    named = [
        each for each in arguments.files if _kind(each) in _CLASSES and not os.path.isfile(each)
    ]
    if named and (arguments.files[1:] or arguments.column):
        raise InputError(f"{named[0]} is read alone, with no other file and no --column.")
    wanted = arguments.since, arguments.sample_rate, getattr(arguments, "write_back", None) or None
    if not named and wanted != (None, None, None):
        raise InputError(
            "--since, --sample-rate and --write-back need a platform, as phoenix:NAME."
        )
    return connector(named[0]) if named else None


def samples(platform: "Connector", arguments: argparse.Namespace) -> Iterator[Sample]:
    rate = 1 if arguments.sample_rate is None else arguments.sample_rate
    extract = flags.function(arguments.extract)
    yield from platform.samples(arguments.since or "1d", sample_rate=rate, extract=extract)
    for reason, count in platform.skipped.most_common(10):
        _log.warning("skipped %d: %s", count, reason)


def sinks(arguments: argparse.Namespace) -> "list[Connector]":
    return [connector(arguments.write_to)] if arguments.write_to else []


def connector(name: str) -> "Connector":
    if _kind(name) not in _CLASSES:
        raise InputError(f"'{name}' is no platform. They are: {', '.join(_CLASSES)}.")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # its own seven take minutes
    from rageval import connectors

    found: Connector = getattr(connectors, _CLASSES[_kind(name)])(name.partition(":")[2] or None)
    return found


def conclude(platforms: "Iterable[Connector]") -> None:
    for each in platforms:
        _log.warning("%d scores were written to %s.", each.written, type(each).__name__)
        if each.unwritten:
            raise RunStoppedError(f"{each.unwritten} scores were not written.", cause="unavailable")


def _kind(name: str) -> str:
    return name.partition(":")[0].lower()
