"""Score data files, trace files, a platform's traces, or an app's answers."""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rageval._util.threads import run_sync
from rageval.apps.answers import Answers
from rageval.apps.evaluate import target_of
from rageval.apps.questions import read_questions
from rageval.apps.runner import answered, as_if_answered, latency_of
from rageval.batch.ray_pool import Cluster
from rageval.batch.run import Batch, plan
from rageval.calls.usage import Budget
from rageval.cli import flags, gate_flags, models, platforms
from rageval.cli.summary import print_summary
from rageval.datasets.dataset import Dataset, sources_of
from rageval.engine.engine import Options
from rageval.engine.estimate import estimated_usage
from rageval.errors import InputError, RunStoppedError
from rageval.runs.file import protect
from rageval.runs.result import no_such_column
from rageval.sample import FIELDS

if TYPE_CHECKING:
    from rageval.connectors.base import Connector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data(parser)
    flags.add_metrics(parser)
    parser.add_argument("--out", metavar="RUN", help="a run file to write, or to resume")
    parser.add_argument("--overwrite", action="store_true", help="replace --out, whatever it holds")
    add = parser.add_argument_group("asking an app, with the questions in FILE").add_argument
    add("--app", metavar="APP", help="a TOML file that describes an HTTP app, or MODULE:FUNCTION")
    add("--concurrency", type=int, default=1, metavar="N", help="questions at once (default: 1)")
    group = platforms.add_source(parser)
    group.add_argument("--write-back", action="store_true", help="write each score to its trace")
    platforms.add_write_to(group)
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
    protect([*arguments.files, arguments.app], arguments.out, arguments.markdown, arguments.junit)
    job = _Job(arguments)
    if platform := platforms.source(arguments):
        if arguments.app:
            raise InputError("--app takes its questions from a file.")
        with tempfile.TemporaryDirectory() as folder:
            return _of_platform(job, platform, Path(folder))
    return _of_app(job) if arguments.app else job.score(job.batch(flags.data(arguments)))


def _of_platform(job: "_Job", platform: "Connector", folder: Path) -> int:
    from rageval.connectors.pull import Pull

    arguments = job.arguments
    out = Path(arguments.out).expanduser() if arguments.out else folder / "run.jsonl"
    pull = Pull(
        platforms.samples(platform, arguments), folder, None if arguments.overwrite else out
    )
    if not pull.found:
        print(f"{arguments.files[0]} has no finished request to score in this time.")
        return 0
    batch = job.batch(Dataset([pull.found_rows]))
    writes = arguments.write_back and not arguments.dry_run
    if writes:
        job.sinks = [platform, *(each for each in job.sinks if type(each) is not type(platform))]
    pull.choose([each.metric.name for each in batch.assignments], platform if writes else None)
    print(
        f"{pull.found:,} requests: {pull.new:,} new, {pull.settled:,} scored before.",
        file=sys.stderr,
    )
    data = Dataset([pull.rows])
    return job.score(replace(batch, data=data, out=out)) if data.count else 0


def _of_app(job: "_Job") -> int:
    arguments = job.arguments
    if arguments.dry_run:
        raise InputError("--dry-run cannot know the answers of --app, so it has no estimate.")
    is_file = arguments.app.endswith(".toml") or ":" not in arguments.app
    target = target_of(arguments.app if is_file else flags.function(arguments.app))
    asked = read_questions(
        list(map(Path, arguments.files)), flags.column_map(arguments), arguments.encoding
    )
    run_sync(job.batch(Dataset(sources_of(as_if_answered(asked)))).check())
    answers = Answers(asked, arguments.out, arguments.overwrite)
    samples = answered(target, asked, answers, arguments.concurrency, show_progress=True)
    print(latency_of(samples), file=sys.stderr)
    batch = job.batch(Dataset(sources_of(samples)))
    status = job.score(batch)
    answers.forget()
    return status


class _Job:
    """All that the flags say, but for where the samples come from."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.metrics = arguments, flags.metrics(arguments)
        self.options = Options(
            max_workers=arguments.max_workers,
            cache=not arguments.no_cache,
            repeats=arguments.repeats,
            budget=Budget(arguments.max_tokens, arguments.max_cost),
        )
        self.sinks = platforms.sinks(arguments)

    def batch(self, data: Dataset) -> Batch:
        arguments = self.arguments
        bound = plan(data, self.metrics, models.judge(arguments), models.embeddings(arguments))
        self._rules = gate_flags.rules(
            arguments, {each.metric.name: each.metric.higher_is_better for each in bound}
        )
        extra_columns = data.filled - {*FIELDS, "context_ids"}
        if arguments.by and arguments.by not in extra_columns:
            raise no_such_column(arguments.by, extra_columns)
        on_ray = arguments.ray_address or arguments.ray_workers is not None
        cluster = Cluster(arguments.ray_address, arguments.ray_workers) if on_ray else None
        return Batch(data, bound, self.options, arguments.out, arguments.overwrite, True, cluster)

    def score(self, batch: Batch) -> int:
        if self.arguments.dry_run:
            usage = run_sync(estimated_usage(batch.assignments, self.options, batch.data))
            print(f"{batch.data.count:,} samples would use about {usage}. Nothing was sent.")
            return 0
        try:
            result = run_sync(replace(batch, sinks=self.sinks).run())
        except RunStoppedError as error:
            if error.result.rows:
                print_summary(error.result)
            raise
        status = gate_flags.conclude(self.arguments, self._rules, result)
        summaries = result.summary.values()
        if any(each.failed for each in summaries) and not any(each.scored for each in summaries):
            raise RunStoppedError("Every score failed. The summary has the reasons.")
        platforms.conclude(self.sinks)
        return status
