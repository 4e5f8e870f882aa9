"""Print a run as one flat row for each sample."""

import argparse
import sys

from rageval.runs.export import write_csv, write_jsonl
from rageval.runs.result import load_run

_WRITERS = {"jsonl": write_jsonl, "csv": write_csv}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_file", metavar="RUN", help="a run file")
    parser.add_argument("--format", choices=_WRITERS, default="jsonl")


def run(arguments: argparse.Namespace) -> None:
    _WRITERS[arguments.format](load_run(arguments.run_file).flat_rows, sys.stdout)
