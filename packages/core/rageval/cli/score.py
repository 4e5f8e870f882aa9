"""Score data files or trace files."""

import argparse

from rageval._util.threads import run_sync
from rageval.batch.ray_pool import Cluster
from rageval.batch.run import Batch, plan
from rageval.calls.usage import Budget
from rageval.cli import flags, gate_flags, models
from rageval.cli.summary import print_summary
from rageval.engine.engine import Options
from rageval.engine.estimate import estimated_usage
from rageval.errors import RunStoppedError
from rageval.runs.file import protect
from rageval.runs.result import no_such_column
from rageval.sample import FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data(parser)
    flags.add_metrics(parser)
    parser.add_argument("--out", metavar="RUN", help="a run file to write, or to resume")
    parser.add_argument("--overwrite", action="store_true", help="replace --out, whatever it holds")
    gate_flags.add_arguments(parser)
    add = parser.add_argument_group("scoring on Ray").add_argument
    add(
        "--ray-address", metavar="ADDRESS", help="a cluster: auto, HOST:PORT, or local to start one"
    )
    add("--ray-workers", type=int, metavar="N", help="default: one for every four CPUs")
    models.add_budget(bill := parser.add_argument_group("the bill"))
    add = bill.add_argument
    add("--dry-run", action="store_true", help="estimate tokens and cost, and send nothing")
    add("--repeats", type=int, default=1, metavar="N", help="judge N times, for a mean and spread")
    models.add_models(parser)


def run(arguments: argparse.Namespace) -> int:
    protect(arguments.files, arguments.out, arguments.markdown, arguments.junit)
    metrics = flags.metrics(arguments)
    options = Options(
        max_workers=arguments.max_workers,
        cache=not arguments.no_cache,
        repeats=arguments.repeats,
        budget=Budget(arguments.max_tokens, arguments.max_cost),
    )
    data = flags.data(arguments)
    assignments = plan(data, metrics, models.judge(arguments), models.embeddings(arguments))
    rules = gate_flags.rules(
        arguments, {a.metric.name: a.metric.higher_is_better for a in assignments}
    )
    extra_columns = data.filled - {*FIELDS, "context_ids"}
    if arguments.by and arguments.by not in extra_columns:
        raise no_such_column(arguments.by, extra_columns)
    if arguments.dry_run:
        usage = run_sync(estimated_usage(assignments, options, data))
        print(f"{data.count:,} samples would use about {usage}. Nothing was sent.")
        return 0
    on_ray = arguments.ray_address or arguments.ray_workers is not None
    cluster = Cluster(arguments.ray_address, arguments.ray_workers) if on_ray else None
    batch = Batch(
        data,
        assignments,
        options,
        arguments.out,
        arguments.overwrite,
        show_progress=True,
        cluster=cluster,
    )
    try:
        result = run_sync(batch.run())
    except RunStoppedError as error:
        if error.result.rows:
            print_summary(error.result)
        raise
    status, summaries = gate_flags.conclude(arguments, rules, result), result.summary.values()
    if any(each.failed for each in summaries) and not any(each.scored for each in summaries):
        raise RunStoppedError("Every score failed. The summary has the reasons.")
    return status
