"""Whether the protocol works with a real local server and a small model, which judges badly.

llama-server --model SmolLM2-1.7B-Instruct.gguf --ctx-size 2048 --parallel 1
python local_server.py --llm smol --base-url http://127.0.0.1:8080/v1 --max-workers 1
"""

import argparse
import time
from collections import Counter

from labelled import sample_of
from llm_accuracy import one_twin
from rageval import evaluate
from rageval.cli import models

parser = argparse.ArgumentParser(description=__doc__)
models.add_models(parser)
arguments, began = parser.parse_args(), time.monotonic()
rows = sorted(one_twin("development_a"), key=lambda row: len(row["answer"].encode()))[:20]
result = evaluate(
    map(sample_of, rows),
    ["faithfulness"],
    models.judge(arguments),
    max_workers=arguments.max_workers,
    cache=not arguments.no_cache,
)
scores = [row.scores["faithfulness"] for row in result.rows]
right = sum(
    (s.value == 1) == r["faithful"]
    for r, s in zip(rows, scores, strict=True)
    if s.value is not None
)
print(
    f"{result.usage}, in {time.monotonic() - began:.0f} s. {right} scores agree with their labels."
)
for outcome, count in Counter(f"{each.status} {each.reason or ''}" for each in scores).items():
    print(count, outcome)
