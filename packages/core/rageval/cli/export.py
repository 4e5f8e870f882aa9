"""Print a run as one flat row for each sample, or write its scores to a platform."""

import argparse
import sys
from functools import partial

from rageval.cli import platforms
from rageval.errors import InputError
from rageval.runs.export import failing_rows, write_csv, write_jsonl
from rageval.runs.result import load_run

_AT_ONCE = 5000
_WRITERS = {"jsonl": write_jsonl, "csv": write_csv}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_file", metavar="RUN", help="a run file")
    parser.add_argument("--format", choices=_WRITERS, default="jsonl")
    parser.add_argument("--failing", action="store_true", help="only those, as a regression set")
    platforms.add_write_to(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.failing and arguments.write_to:
        raise InputError("--failing prints a regression set, and takes no --write-to.")
    result, sinks = load_run(arguments.run_file), platforms.sinks(arguments)
    if not sinks:
        rows = partial(failing_rows, result) if arguments.failing else result.flat_rows
        _WRITERS[arguments.format](rows, sys.stdout)
    for sink in sinks:
        for number, row in enumerate(result.rows, 1):
            sink.add(row)
            if not number % _AT_ONCE:
                sink.flush()
        sink.flush()
        sink.close()
    platforms.conclude(sinks)
