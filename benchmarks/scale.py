"""Time and memory of `rageval score --out`, for 10,000 and for 100,000 rows."""

import json
import tempfile
from pathlib import Path

from common import Meter, made_up_sample, print_table, run_command

WAYS = {
    "`ndcg`, no judge": ["--metrics=ndcg"],
    "`faithfulness`, metering server": ["--metrics=faithfulness", "--llm=judge"],
}


def write_rows(path, count):
    with path.open("w") as file:
        for number in range(count):
            sample = made_up_sample(number % 1000)
            ids = {"context_ids": list("abcde"), "reference_context_ids": ["abcdef"[number % 6]]}
            row = {**sample, **ids, "answer": f"In year {number}, {sample['answer'][:100]}."}
            row["contexts"] = [context[:200] for context in row["contexts"]]
            file.write(json.dumps(row) + "\n")


rows = []
for name, flags in WAYS.items():
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder, Meter(list_len=1) as meter:
            write_rows(data := Path(folder) / "data.jsonl", count)
            output, seconds, peak = run_command(
                ["score", data, *flags, f"--out={folder}/run.jsonl"],
                {**meter.environment, "RAGEVAL_CACHE_DIR": folder},
            )
        assert output[1].split()[-3:] == [str(count), "0", "0"], output
        rows.append([name, f"{count:,}", f"{1000 * seconds / count:.2f} ms", f"{peak:.0f} MB"])
print_table(["Metric", "Rows", "A row", "Peak memory"], rows)
