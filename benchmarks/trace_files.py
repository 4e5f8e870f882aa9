"""Time and memory to read trace files of 10,000 and of 100,000 spans."""

import tempfile
from pathlib import Path

from common import print_table, run_command
from spans import Traces

traces, rows = Traces(), []
with tempfile.TemporaryDirectory() as folder:
    for form in ("json", "protobuf"):
        for spans in (10_000, 100_000):
            path, batches = Path(folder) / "traces", spans // (50 * traces.spans_each)
            with path.open("wb") as file:
                file.writelines(traces.export(form, 50) for _ in range(batches))
            samples, seconds, peak = run_command(["samples", path])
            assert len(samples) == 50 * batches
            size = f"{path.stat().st_size / 2**20:.0f} MB"
            rows.append([form, f"{spans:,}", size, f"{seconds:.1f} s", f"{peak:.0f} MB"])
print_table(["Format", "Spans", "File", "Time", "Peak memory"], rows)
