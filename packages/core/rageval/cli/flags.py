"""Flags that several commands share, and what they mean."""

import argparse
import pkgutil
import sys
from collections.abc import Iterable
from typing import Any

from rageval.datasets.dataset import Dataset, sources_of
from rageval.errors import InputError
from rageval.metrics import Metric, Rubric
from rageval.metrics.registry import BY_NAME, choose_metrics


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="data files or trace files")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="the column or path that holds a field, as in answer=output.text; can be repeated",
    )
    add_encoding(parser)
    add_extract(parser)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", help="of text files that are not UTF-8, such as gbk")


def add_extract(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--extract", metavar="MODULE:FUNCTION", help="reads a sample from a trace")


def column_map(arguments: argparse.Namespace) -> dict[str, str]:
    return dict(pair(each, "--column", "question=user_query") for each in arguments.column)


def data(arguments: argparse.Namespace) -> Dataset:
    sources = sources_of(arguments.files, function(arguments.extract), arguments.encoding)
    return Dataset(sources, column_map(arguments))


def add_metrics(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(BY_NAME)
    parser.add_argument(
        "--metrics", metavar="A,B", help=f"from {names} (default: the first four, where possible)"
    )
    parser.add_argument(
        "--rubric",
        action="append",
        default=[],
        metavar="NAME=CRITERION",
        help="a metric in plain words, as in 'polite=The answer is polite'; needs --llm",
    )


def metrics(arguments: argparse.Namespace) -> list[Metric] | None:
    if arguments.metrics is None and not arguments.rubric:
        return None
    names = dict.fromkeys(filter(None, map(str.strip, (arguments.metrics or "").split(","))))
    rubrics = (pair(each, "--rubric", "'polite=The answer is polite'") for each in arguments.rubric)
    return choose_metrics([*names, *(Rubric(text, name=name) for name, text in rubrics)])


def function(name: str | None) -> Any:
    """The user's function, from a module in the current folder or installed."""
    if name is None:
        return None
    if "" not in sys.path:
        sys.path.append("")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"'{name}' cannot be imported ({error}). Write MODULE:FUNCTION.") from None
    if not callable(found):
        raise InputError(f"'{name}' is no function. Write MODULE:FUNCTION.")
    return found


def thresholds(
    given: Iterable[str], flag: str, example: str = "faithfulness=0.8"
) -> dict[str, float]:
    pairs = [pair(each, flag, example) for text in given for each in text.split(",")]
    try:
        return {name: float(value) for name, value in pairs}
    except ValueError:
        raise InputError(f"{flag} takes a number after '=', as in {example}.") from None


def pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise InputError(f"{flag} takes NAME=VALUE, as in {example}, not '{text}'.")
    return name.strip(), value.strip()
