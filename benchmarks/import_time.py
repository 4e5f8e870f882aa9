"""How long `import rageval` takes, beside `import ragas.metrics`: import_time.py RAGAS_PYTHON."""

import statistics
import subprocess
import sys

import common  # noqa: F401  (turns telemetry off)


def seconds(python, module):
    program = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    runs = [float(subprocess.check_output([python, "-c", program])) for _ in range(6)]
    return statistics.median(runs[1:])


ours, theirs = seconds(sys.executable, "rageval"), seconds(sys.argv[1], "ragas.metrics")
print(f"rageval {ours:.3f} s, ragas.metrics {theirs:.3f} s, ratio {ours / theirs:.3f}")
