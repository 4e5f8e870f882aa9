"""The `rageval` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import errno
import io
import logging
import os
import sys
from collections.abc import Sequence

from rageval import __version__
from rageval.cli import (
    cache,
    calibrate,
    compare,
    export,
    fetch,
    generate,
    report,
    samples,
    score,
    serve,
    show,
)
from rageval.datasets.dataset import columns_log
from rageval.errors import RagEvalError, RunStoppedError
from rageval.runs.highlight import printable

_COMMANDS = (
    score,
    samples,
    show,
    export,
    compare,
    report,
    calibrate,
    generate,
    serve,
    fetch,
    cache,
)
BAD_INPUT, STOPPED_EARLY, INTERRUPTED = 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "rageval", description="Score a RAG system's answers and retrieval, with evidence."
    )
    parser.add_argument("--version", action="version", version=f"rageval {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    log, handler = logging.getLogger("rageval"), logging.StreamHandler()
    handler.setFormatter(_Printable("rageval: %(message)s"))
    log.addHandler(handler)
    columns_log.setLevel(logging.INFO)
    try:
        status = int(arguments.run(arguments) or 0)
        sys.stdout.flush()
    except RunStoppedError as error:
        log.error("stopped early. %s", error)
        return STOPPED_EARLY
    except RagEvalError as error:
        log.error("%s", error)
        return BAD_INPUT
    except KeyboardInterrupt:
        log.error("interrupted. What was paid for or written to --out is kept.")
        return INTERRUPTED
    except BrokenPipeError:  # as in `rageval samples FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        is_output = error.errno == errno.ENOSPC and not error.filename
        log.error("%s%s", error, ": standard output" * is_output)
        return BAD_INPUT
    finally:
        log.removeHandler(handler)
        columns_log.setLevel(logging.NOTSET)
    return status


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))
