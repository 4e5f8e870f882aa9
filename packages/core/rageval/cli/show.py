"""Summarise a stored run, and apply gates to it."""

import argparse

from rageval.cli import gate_flags
from rageval.runs.result import load_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_file", metavar="RUN", help="a run file")
    gate_flags.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    result = load_run(arguments.run_file)
    directions = {name: each.higher_is_better for name, each in result.summary.items()}
    return gate_flags.conclude(arguments, gate_flags.rules(arguments, directions), result)
