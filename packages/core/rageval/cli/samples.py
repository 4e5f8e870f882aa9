"""Print what would be scored, as JSON Lines."""

import argparse

from rageval._util.jsonable import to_json
from rageval.cli import flags
from rageval.errors import InputError
from rageval.sample import FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data(parser)


def run(arguments: argparse.Namespace) -> None:
    data = flags.data(arguments)
    if data.count and not any(map(data.has_column, FIELDS)):
        raise InputError(data.explain_missing("question", "A sample"))
    data.announce()
    for sample in data:
        print(to_json(sample.to_dict()))
