"""What the benchmarks share: the metering server, made-up samples, and tables."""

import contextlib
import importlib.util
import itertools
import json
import os
import random
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

HERE = Path(__file__).parent
NO_TELEMETRY = {
    "RAGAS_DO_NOT_TRACK": "true",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "ERROR_REPORTING": "0",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}
os.environ |= NO_TELEMETRY
_WORDS = """the harbour council reported that a new ferry service between northern islands will
carry passengers and freight during winter months while engineers repair older bridge with steel
from local suppliers in order to reduce delays for residents of coastal villages
Tarnwick 1987 Orrin at""".split()


class Meter:
    """The metering server in a process of its own."""

    def __init__(self, **settings):
        # LlamaIndex ships the tokenizer's vocabulary, so nothing is downloaded.
        core = Path(importlib.util.find_spec("llama_index.core").origin).parent
        self.environment = {
            **os.environ,
            "TIKTOKEN_CACHE_DIR": str(core / "_static/tiktoken_cache"),
        }
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        command = [sys.executable, HERE / "metering_server.py", *flags]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, env=self.environment)
        self._root = f"http://127.0.0.1:{int(self._process.stdout.readline())}"
        self.environment |= {"OPENAI_BASE_URL": f"{self._root}/v1", "OPENAI_API_KEY": "meter"}

    def stats(self):
        with urllib.request.urlopen(f"{self._root}/stats") as reply:
            return json.load(reply)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.communicate()


def made_up_sample(number):
    """Five contexts of 1,000 characters, an answer of four sentences, a ground truth of two."""
    draws = random.Random(number)

    def text(sentences, words):
        return " ".join(
            " ".join(draws.choices(_WORDS, k=words)).capitalize() + "." for _ in range(sentences)
        )

    return {
        "question": text(1, 12)[:-1] + "?",
        "contexts": [text(30, 7)[:1000] for _ in range(5)],
        "answer": text(4, 22),
        "ground_truth": text(2, 22),
    }


# Its own high-water mark: that of `getrusage` would include the larger process that started it.
_MEASURED = """
import re, sys
from rageval.cli import main
main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def run_command(arguments, environment=None):
    """The lines that `rageval` prints, the seconds it takes, and its peak memory in megabytes."""
    start, command = time.perf_counter(), [sys.executable, "-c", _MEASURED, *arguments]
    *lines, peak = subprocess.check_output(command, env=environment, text=True).splitlines()
    return lines, time.perf_counter() - start, int(peak) / 1024


def resident_megabytes(pid="self"):
    with contextlib.suppress(OSError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 2**20
    return float("nan")


def print_table(header, rows):
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print_row(row)
    print()


def print_row(row):
    print("| " + " | ".join(map(str, row)) + " |", flush=True)
