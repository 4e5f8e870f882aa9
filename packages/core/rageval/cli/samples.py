"""Print what would be scored, as JSON Lines."""

import argparse

from rageval._util.jsonable import to_json
from rageval.cli import flags, platforms
from rageval.datasets.dataset import Dataset
from rageval.errors import InputError
from rageval.sample import FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data(parser)
    platforms.add_source(parser)


def run(arguments: argparse.Namespace) -> None:
    platform = platforms.source(arguments)
    for sample in platforms.samples(platform, arguments) if platform else _in_files(arguments):
        print(to_json(sample.to_dict()))


def _in_files(arguments: argparse.Namespace) -> Dataset:
    data = flags.data(arguments)
    if data.count and not any(map(data.has_column, FIELDS)):
        raise InputError(data.explain_missing("question", "A sample"))
    data.announce()
    return data
