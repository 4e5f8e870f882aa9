import subprocess
import sys
import threading

from rageval.metrics import Metric
from support import ROOT


class Given(Metric):
    """The score is whatever number the answer is."""

    def _score(self, row):
        return float(row.answer)


class Hung(Metric):
    def __init__(self):
        self.release = threading.Event()

    def _score(self, row):
        return self.release.wait()


def ask(scorer, answer="1", question="When?", contexts=("At six.",), **metadata):
    with scorer.capture(question, **metadata) as request:
        request.contexts, request.answer = contexts, answer


def adds_up(counts):
    return 2 * counts.seen == sum(vars(counts).values())


def run_script(body):
    head = "import os, sys; from rageval.online import *; from support.live import *\n"
    ran = subprocess.run(
        [sys.executable, "-c", head + body],
        cwd=ROOT / "tests",
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    return ran.stdout.split(), ran.stderr
