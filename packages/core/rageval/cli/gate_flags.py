"""The flags that turn a result into a verdict, shared by `score` and `show`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from rageval.cli import flags
from rageval.cli.summary import print_summary
from rageval.decisions.gates import MAX_FAILED, MAX_UNSCORED, Gate, Rules
from rageval.errors import InputError
from rageval.runs.file import output_path, writing
from rageval.runs.result import Result, load_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="COLUMN", help="also give the means for each of its values")
    group = parser.add_argument_group("gates, which exit with 1 if they fail")
    for flag, meaning in (("under", "faithfulness=0.8"), ("over", "refusal_rate=0.1")):
        group.add_argument(
            f"--fail-{flag}",
            action="append",
            default=[],
            metavar="METRIC=VALUE",
            help=f"a limit for a mean, as in {meaning}",
        )
    group.add_argument("--baseline", metavar="RUN", help="fail on a significant drop from this run")
    add_outputs(group)


def add_outputs(group: argparse._ArgumentGroup) -> None:
    for kind, default in (("failed", MAX_FAILED), ("unscored", MAX_UNSCORED)):
        meaning = f"the most rows that may be {kind} (default: {default})"
        group.add_argument(f"--max-{kind}", type=float, metavar="SHARE", help=meaning)
    group.add_argument("--markdown", metavar="FILE", help="write the outcome for a pull request")
    group.add_argument("--junit", metavar="FILE", help="write the checks as JUnit XML")


def rules(arguments: argparse.Namespace, higher_is_better: Mapping[str, bool]) -> Rules:
    baseline = load_run(arguments.baseline) if arguments.baseline else None
    under = flags.thresholds(arguments.fail_under, "--fail-under")
    over = flags.thresholds(arguments.fail_over, "--fail-over")
    given = arguments.max_failed, arguments.max_unscored
    if under or over or baseline is not None or given == (None, None):
        found = Rules(under, over, baseline, *shares(arguments))
    else:
        found = Rules({}, {}, None, *shares(arguments, (1, 1)), covers_all=True)
    if (
        arguments.baseline
        and (out := getattr(arguments, "out", None))
        and Path(out).resolve() == Path(arguments.baseline).resolve()
    ):
        raise InputError("--baseline and --out name the same file, so the gate could not fail.")
    found.refuse_unless_fit(higher_is_better)
    if arguments.junit and not found:
        raise InputError("--junit needs a gate: --fail-under, --fail-over or --baseline.")
    check_outputs(arguments)
    return found


def shares(
    arguments: argparse.Namespace, usual: tuple[float, float] = (MAX_FAILED, MAX_UNSCORED)
) -> tuple[float, float]:
    failed, unscored = arguments.max_failed, arguments.max_unscored
    return usual[0] if failed is None else failed, usual[1] if unscored is None else unscored


def check_outputs(arguments: argparse.Namespace) -> None:
    for name in filter(None, (arguments.markdown, arguments.junit)):
        output_path(name)
        if (out := getattr(arguments, "out", None)) and Path(out).resolve() == Path(name).resolve():
            raise InputError(f"{name} is also the run file. Name another.")


def conclude(arguments: argparse.Namespace, gate_rules: Rules, result: Result) -> int:
    print_summary(result, arguments.by)
    outcome = gate_rules.apply(result)
    if gate_rules:
        print(f"\n{outcome!r}")
    write_outputs(arguments, outcome.to_markdown(), outcome)
    return 0 if outcome else 1


def write_outputs(arguments: argparse.Namespace, markdown: str, outcome: Gate) -> None:
    for name, text in ((arguments.markdown, markdown), (arguments.junit, outcome.to_junit())):
        if name:
            with writing(path := output_path(name)):
                path.write_text(text, encoding="utf-8")
