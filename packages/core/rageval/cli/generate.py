"""Write a test set from text, Markdown and PDF documents."""

import argparse
import sys
from pathlib import Path

from rageval.cli import flags, models
from rageval.errors import InputError, RunStoppedError
from rageval.runs.export import write_jsonl
from rageval.runs.file import protect
from rageval.testset import Testset, TestsetGenerator
from rageval.testset.result import saving_path, stored_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("documents", nargs="+", type=Path, metavar="DOCS", help="folders or files")
    add("--test-size", "--size", type=int, default=10, metavar="N", help="rows (default: 10)")
    add(
        "--distributions",
        default="simple=0.5,reasoning=0.3,multi_context=0.2",
        metavar="KIND=SHARE,...",
        help="there is also the kind unanswerable (default: %(default)s)",
    )
    add("--out", metavar="FILE", help="a JSON Lines file to write (default: stdout)")
    add("--overwrite", action="store_true", help="replace --out, whatever it holds")
    add("--seed", type=int, default=0, help="decides what is asked about (default: 0)")
    add("--chunk-size", type=int, default=1000, metavar="N", help="characters (default: 1000)")
    flags.add_encoding(parser)
    group = parser.add_argument_group("models")
    models.add_endpoint(group)
    group.add_argument("--critic-llm", metavar="MODEL", help="or local (default: --llm)")
    models.add_budget(group)
    parser.set_defaults(device=None, language=None)


def run(arguments: argparse.Namespace) -> None:
    generator = TestsetGenerator(
        models.llm_judge(arguments.llm, arguments),
        models.llm_judge(arguments.critic_llm, arguments),
        arguments.embeddings and models.embeddings(arguments),
    )
    protect(arguments.documents, arguments.out)
    out = saving_path(arguments.out) if arguments.out else None
    earlier = _rows_in(out) if out and out.is_file() and not arguments.overwrite else Testset([])
    same = ("seed", "chunk_size", "encoding", "max_workers", "max_tokens", "max_cost")
    try:
        testset = generator.generate(
            arguments.documents,
            arguments.test_size,
            flags.thresholds([arguments.distributions], "--distributions", "simple=0.5"),
            cache=not arguments.no_cache,
            show_progress=True,
            **{name: getattr(arguments, name) for name in same},
        )
    except RunStoppedError as error:
        if len(error.result) > len(earlier):
            _deliver(error.result, out, earlier)
        raise
    if not testset:
        raise RunStoppedError(f"No question passed the checks. Used {testset.usage}.")
    _deliver(testset, out, earlier)


def _rows_in(path: Path) -> Testset:
    try:
        testset = Testset.load(path)
        if all("kind" in row for row in testset):
            return testset
    except InputError:
        pass
    raise InputError(f"{path} holds something else. Name another file, or add --overwrite.")


def _deliver(testset: Testset, out: Path | None, earlier: Testset) -> None:
    by_id = {row["id"]: row for row in testset}
    if any(by_id.get(row["id"]) != row for row in earlier):
        raise InputError(
            f"{out} holds other or edited questions, which would be lost. Name another file, or "
            "add --overwrite. The cache keeps what was paid for."
        )
    if out:
        testset.save(out)
    else:
        write_jsonl(lambda: stored_rows(testset), sys.stdout)
    counts = f"{len(testset)} questions written, {len(testset.rejected)} rejected"
    print(f"{counts}. Used {testset.usage}.", file=sys.stderr)
