"""Time and memory to read trace files of 10,000 and of 100,000 spans."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import print_table
from spans import Traces

# Its own high-water mark: that of `getrusage` would include this larger process's.
READ = """
import re, sys
from rageval.cli import main
main(["samples", sys.argv[1]])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""

traces, rows = Traces(), []
with tempfile.TemporaryDirectory() as folder:
    for form in ("json", "protobuf"):
        for spans in (10_000, 100_000):
            path, batches = Path(folder) / "traces", spans // (50 * traces.spans_each)
            with path.open("wb") as file:
                file.writelines(traces.export(form, 50) for _ in range(batches))
            start = time.perf_counter()
            *samples, peak = subprocess.check_output(
                [sys.executable, "-c", READ, path]
            ).splitlines()
            seconds = time.perf_counter() - start
            assert len(samples) == 50 * batches
            size = f"{path.stat().st_size / 2**20:.0f} MB"
            rows.append(
                [form, f"{spans:,}", size, f"{seconds:.1f} s", f"{int(peak) / 1024:.0f} MB"]
            )
print_table(["Format", "Spans", "File", "Time", "Peak memory"], rows)
