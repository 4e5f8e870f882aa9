"""Check the judge against your labels, or draw a sample to label."""

import argparse
import sys
from pathlib import Path

from rageval.cli import flags
from rageval.decisions.calibration import calibrate
from rageval.decisions.labels import rows_to_label
from rageval.errors import InputError
from rageval.runs.export import write_csv, write_jsonl
from rageval.runs.file import output_path, writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run_file", metavar="RUN", help="a run file")
    add("--labels", metavar="FILE", help="a data file with id and label (default: the run's rows)")
    add("--label-column", default="label", metavar="NAME", help="default: %(default)s")
    add("--metric", help="default: the run's only one, or faithfulness")
    add("--threshold", type=float, metavar="SCORE", help="the lowest score that counts as a yes")
    flags.add_encoding(parser)
    add = parser.add_argument_group("a sample to label").add_argument
    add("--sample", type=int, metavar="N", help="write N random rows, with an empty label")
    add("--out", metavar="FILE", help="a new .csv or .jsonl file (default: CSV on stdout)")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> None:
    if arguments.sample is None:
        options = {
            name: getattr(arguments, name) for name in ("label_column", "threshold", "encoding")
        }
        print(calibrate(arguments.run_file, arguments.labels, arguments.metric, **options))
        return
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
