"""Compare runs with the first one, row by row."""

import argparse

from rageval.cli import gate_flags
from rageval.decisions.comparison import compare
from rageval.decisions.gates import Rules
from rageval.errors import InputError
from rageval.runs.result import named_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="run files; the baseline first")
    group = parser.add_argument_group("a gate, which exits with 1 if it fails")
    group.add_argument(
        "--fail-if-worse", action="store_true", help="fail on a significant drop; for two runs"
    )
    gate_flags.add_outputs(group)


def run(arguments: argparse.Namespace) -> int:
    gate_flags.check_outputs(arguments)
    results = named_runs(arguments.runs)
    comparison = compare(results)
    gated = arguments.fail_if_worse or arguments.junit
    if gated and len(results) > 2:
        raise InputError("A gate takes two runs: the baseline, and the one to check.")
    print(comparison)
    (first, baseline), (second, result), *_ = results.items()
    limits = gate_flags.shares(arguments)
    outcome = Rules({}, {}, baseline if gated else None, *limits).apply(result, (first, second))
    if gated:
        print(f"\n{outcome!r}")
    markdown = outcome.to_markdown() if gated else comparison.to_markdown() + "\n"
    gate_flags.write_outputs(arguments, markdown, outcome)
    return int(arguments.fail_if_worse and not outcome)
