"""Show or clear the cache of paid replies."""

import argparse

from rageval.calls.cache import Cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")


def run(arguments: argparse.Namespace) -> None:
    cache = Cache.default()
    if arguments.action == "clear":
        cache.clear()
    print(f"{cache.path} holds {cache.count():,} replies.")
    print(f"Past {cache.limit / 2**20:,.0f} MB (RAGEVAL_CACHE_MB), the oldest make room.")
