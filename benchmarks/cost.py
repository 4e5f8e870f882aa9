"""The LLM judge's bill, speed and behaviour under faults, beside Ragas and DeepEval.

python -m venv .peers/ragas
.peers/ragas/bin/pip install ragas==0.4.3 'langchain-community<0.4.2'
python -m venv .peers/deepeval && .peers/deepeval/bin/pip install deepeval==4.3.1
python benchmarks/cost.py --ragas .peers/ragas/bin/python --deepeval .peers/deepeval/bin/python
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import HERE, Meter, made_up_sample, print_table


class Trial:
    """One tool against one server, in an empty folder with an empty cache."""

    def __init__(self, tool, python, samples, metrics=4, **server):
        # Each tool finds four claims: we ask sentence by sentence, the others for one list.
        lengths = dict.fromkeys(("list_len", "object_list_len"), 1 if tool == "rageval" else 4)
        self.meter, self.folder = Meter(**lengths | server), tempfile.TemporaryDirectory()
        data = Path(self.folder.name) / "rows.json"
        data.write_text(json.dumps([made_up_sample(number) for number in range(samples)]))
        self.command = [python, HERE / "cost_clients.py", tool, data, str(metrics)]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.meter.__exit__()
        self.folder.cleanup()

    def start(self):
        folder = self.folder.name
        environment = {**self.meter.environment, "RAGEVAL_CACHE_DIR": folder}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(self.command, cwd=folder, env=environment, **pipes)

    def run(self):
        output, _ = (process := self.start()).communicate()
        return None if process.returncode else json.loads(output.splitlines()[-1])

    def requests(self):
        return self.meter.stats().get("chat_ok", 0)


def bill(tool, python, metrics):
    if metrics > 4 and tool == "deepeval":
        return ""
    with Trial(tool, python, 20, metrics) as trial:
        trial.run()
        stats = trial.meter.stats()
    tokens = stats["prompt_tokens"] + stats.get("schema_tokens", 0)
    return f"{stats['chat_ok'] / 20:g}; {tokens / 20:,.0f}"


def seconds(tool, python, what, **server):
    with Trial(tool, python, 100, **server) as trial:
        return trial.run()[what]


def cpu(tool, python):
    return f"{statistics.median(seconds(tool, python, 'cpu') for _ in range(3)) * 10:.1f} ms"


def wall_time(tool, python):
    return f"{seconds(tool, python, 'wall', latency=0.2):.1f} s"


def too_few_verdicts(tool, python):
    with Trial(tool, python, 1, 1, object_list_len=1, most_verdicts=1) as trial:
        outcome = trial.run()
    if outcome is None:
        return "crash"
    return "no score" if outcome["scores"] == [None] else outcome["scores"][0]


def missing(tool, python, **faults):
    with Trial(tool, python, 20, **faults) as trial:
        outcome = trial.run()
    return "crash" if outcome is None else f"{outcome['scores'].count(None)} of 80"


def paid_twice(tool, python):
    with Trial(tool, python, 40) as whole:
        whole.run()
        needed = whole.requests()
    with Trial(tool, python, 40, latency=0.2) as trial, trial.start() as process:
        while trial.requests() < needed / 2 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
        time.sleep(0.5)
        before = trial.requests()
        trial.run()
        return f"{trial.requests() - needed} of {before}"


MEASURES = {
    "Four metrics, a sample: requests; prompt tokens": lambda *tool: bill(*tool, 4),
    "Six metrics, likewise": lambda *tool: bill(*tool, 6),
    "Client CPU for a sample, median of 3": cpu,
    "100 samples at 200 ms, 16 in flight": wall_time,
    "Score when 4 claims get 1 verdict": too_few_verdicts,
    "Scores missing with 20% 429s": lambda *tool: missing(*tool, share_429=0.2),
    "Scores missing with 10% broken JSON": lambda *tool: missing(*tool, share_bad_json=0.1),
    "Requests paid again after SIGKILL": paid_twice,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--ragas", type=os.path.abspath, help="a Python that has Ragas")
    parser.add_argument("--deepeval", type=os.path.abspath, help="a Python that has DeepEval")
    arguments = parser.parse_args()
    pythons = {"rageval": sys.executable, "ragas": arguments.ragas}
    pythons |= {"ragas_collections": arguments.ragas, "deepeval": arguments.deepeval}
    tools = [(tool, python) for tool, python in pythons.items() if python]
    print_table(
        ["", *(tool for tool, _ in tools)],
        ([name, *(measure(*tool) for tool in tools)] for name, measure in MEASURES.items()),
    )
