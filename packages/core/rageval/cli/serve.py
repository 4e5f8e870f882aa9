"""Receive OTLP traces over HTTP, and score a sample of them."""

import argparse
import os

from rageval.cli import flags, models, platforms
from rageval.errors import InputError, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="any but loopback needs a token (default: %(default)s)")
    add("--port", type=int, default=4318, metavar="N", help="default: %(default)s")
    add("--token", help="the bearer token to ask for; safer in RAGEVAL_SERVE_TOKEN")
    add("--out", metavar="RUN", help="a run file to append to")
    platforms.add_write_to(parser)
    flags.add_metrics(parser)
    add = parser.add_argument_group("what to score").add_argument
    add("--sample-rate", type=float, default=1, metavar="R", help="share of traces (default: 1)")
    add("--salt", default="rageval", help="another salt draws another sample")
    add("--max-per-minute", type=int, metavar="N", help="the most requests to score in a minute")
    add("--daily-tokens", type=int, metavar="N", help="the judge's budget for a UTC day")
    add("--daily-cost", type=float, metavar="DOLLARS", help="likewise")
    add("--rule", metavar="MODULE:FUNCTION", help="says of a sample: always, never, or by the rate")
    add("--redact", metavar="MODULE:FUNCTION", help="rewrites each text before judging and saving")
    flags.add_extract(parser)
    add = parser.add_argument_group("alerts, which go to stderr and /metrics").add_argument
    add("--alert-below", action="append", default=[], metavar="METRIC=VALUE", help="a threshold")
    add("--alert-above", action="append", default=[], metavar="METRIC=VALUE", help="a ceiling")
    add("--baseline", metavar="RUN", help="a run to stay level with")
    add(
        "--by",
        action="append",
        default=[],
        metavar="LABEL,...",
        help="break /metrics and alerts down, as by service.name, service.version, environment",
    )
    add = parser.add_argument_group("limits").add_argument
    for flag, default, unit, meaning in (
        ("--max-body", 20, "MB", "of one export, unzipped"),
        ("--max-pending", 10_000, "N", "requests held, past which exports get 503"),
        ("--max-groups", 50, "N", "combinations of --by, past which they count as 'other'"),
        ("--settle", 2, "SECONDS", "wait for more spans after a trace's root"),
        ("--trace-timeout", 60, "SECONDS", "wait for the rest of an incomplete trace"),
        ("--exit-deadline", 20, "SECONDS", "for scoring what is held at SIGTERM"),
    ):
        add(flag, type=float, default=default, metavar=unit, help=f"{meaning} (default: {default})")
    models.add_models(parser)


def run(arguments: argparse.Namespace) -> None:
    for module in ("starlette", "uvicorn", "prometheus_client", "google.rpc"):
        require(module, "serve", "rageval serve")
    from rageval.online import Limits
    from rageval.online.groups import checked_labels
    from rageval.online.receiver.server import TOKEN_VARIABLE, serve

    if not arguments.max_body > 0:
        raise InputError("--max-body must be above 0.")
    same = (
        "out",
        "sample_rate",
        "salt",
        "max_per_minute",
        "daily_tokens",
        "daily_cost",
        "baseline",
    )
    options = {name: getattr(arguments, name) for name in (*same, "max_workers")}
    options |= {
        name: flags.function(getattr(arguments, name)) for name in ("rule", "redact", "extract")
    }
    options |= {
        "metrics": flags.metrics(arguments),
        "llm": models.judge(arguments),
        "embeddings": models.embeddings(arguments),
        "by": checked_labels(",".join(arguments.by)),
        "sinks": platforms.sinks(arguments),
        "cache": not arguments.no_cache,
        "alert_below": flags.thresholds(arguments.alert_below, "--alert-below"),
        "alert_above": flags.thresholds(arguments.alert_above, "--alert-above", "refusal_rate=0.1"),
        "limits": Limits(
            max_pending=int(arguments.max_pending),
            max_bytes=256 << 20,
            settle=arguments.settle,
            trace_timeout=arguments.trace_timeout,
            exit_deadline=arguments.exit_deadline,
            keep_results=0,
            max_groups=int(arguments.max_groups),
        ),
    }
    token = arguments.token or os.environ.get(TOKEN_VARIABLE)
    serve(arguments.host, arguments.port, token, int(arguments.max_body * 2**20), options)
