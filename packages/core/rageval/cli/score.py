"""Score data files or trace files."""

import argparse

from rageval.batch import Batch, plan
from rageval.cli import flags
from rageval.cli.summary import print_summary
from rageval.engine.engine import Options
from rageval.errors import RunStoppedError
from rageval.threads import run_sync


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data(parser)
    flags.add_metrics(parser)
    parser.add_argument("--out", metavar="RUN", help="a run file to write, or to resume")
    parser.add_argument("--overwrite", action="store_true", help="replace --out, whatever it holds")
    flags.add_models(parser)


def run(arguments: argparse.Namespace) -> int:
    metrics = flags.metrics(arguments)
    options = Options(max_workers=arguments.max_workers, cache=not arguments.no_cache)
    data = flags.data(arguments)
    assignments = plan(data, metrics, flags.judge(arguments), flags.embeddings(arguments))
    batch = Batch(
        data, assignments, options, arguments.out, arguments.overwrite, show_progress=True
    )
    try:
        result = run_sync(batch.run())
    except RunStoppedError as error:
        if error.result.rows:
            print_summary(error.result)
        raise
    print_summary(result)
    return 0
