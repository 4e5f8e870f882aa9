"""Download the local models now, as for a machine with no network."""

import argparse

from rageval.judges import LocalJudge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "They go into the Hugging Face cache. To take them along, set HF_HOME to a new folder "
        "while you fetch, copy that folder, and set HF_HOME to the copy."
    )


def run(arguments: argparse.Namespace) -> None:
    for model in LocalJudge()._models():
        model.load()
        print(f"{model.source} is ready.")
