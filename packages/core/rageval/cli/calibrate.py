"""Check the judge against your labels, adapt the local one to them, or draw a sample to label."""

import argparse
import sys
from pathlib import Path

from rageval.cli import flags
from rageval.decisions.calibration import calibrate
from rageval.decisions.labels import rows_to_label
from rageval.errors import InputError
from rageval.runs.export import write_csv, write_jsonl
from rageval.runs.file import output_path, writing
from rageval.tuning.adapt import adapt_judge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run_file", metavar="RUN", help="a run file")
    add("--labels", metavar="FILE", help="the report's export, a table of id and label, or a run")
    add("--label-column", default="label", metavar="NAME", help="default: %(default)s")
    add("--metric", help="default: the run's only one, or faithfulness")
    add("--threshold", type=float, metavar="SCORE", help="the lowest score that counts as a yes")
    add("--fit", metavar="FILE", help="adapt the local judge to the labels, and write that here")
    flags.add_encoding(parser)
    add = parser.add_argument_group("a sample to label").add_argument
    add("--sample", type=int, metavar="N", help="write N random rows, with an empty label")
    add("--out", metavar="FILE", help="a new .csv or .jsonl file (default: CSV on stdout)")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("label_column", "encoding")}
    given = arguments.run_file, arguments.labels
    if arguments.fit:
        is_other = arguments.metric not in (None, "faithfulness")
        if is_other or (arguments.sample, arguments.threshold) != (None, None):
            raise InputError(
                "--fit adapts faithfulness, and takes no --sample, --threshold or other --metric."
            )
        print(fit := adapt_judge(*given, out=arguments.fit, **options))
        return int(fit.path is None)
    if arguments.sample is None:
        print(calibrate(*given, arguments.metric, threshold=arguments.threshold, **options))
    else:
        _draw(arguments)
    return 0


def _draw(arguments: argparse.Namespace) -> None:
    rows = rows_to_label(arguments.run_file, arguments.sample, seed=arguments.seed)
    if not arguments.out:
        write_csv(lambda: rows, sys.stdout)
        return
    write = {".csv": write_csv, ".jsonl": write_jsonl}.get(Path(arguments.out).suffix.lower())
    if write is None or Path(arguments.out).exists():
        raise InputError("--out must name a .csv or .jsonl file that does not exist yet.")
    out = output_path(arguments.out)
    with writing(out), out.open("w", encoding="utf-8", newline="") as file:
        write(lambda: rows, file)
    print(f"Wrote {len(rows)} rows to {arguments.out}. Fill in the label column with 1 or 0.")
