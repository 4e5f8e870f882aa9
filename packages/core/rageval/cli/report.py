"""Draw one run, or a comparison of several, as a single HTML file."""

import argparse

from rageval.report import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="run files; the baseline first")
    parser.add_argument("--out", default="report.html", metavar="FILE", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> None:
    print(f"Wrote {write_report(*arguments.runs, out=arguments.out)}.")
