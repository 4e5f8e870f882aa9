import json
import time
from pathlib import Path
from typing import NamedTuple

from rageval.metrics.registry import BY_NAME

JUDGED = [metric for metric in BY_NAME.values() if metric.asks]
ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"

FERRY = "The ferry leaves at six. Bicycles travel free."
TWO_OF_THREE = {
    "question": "What should I know about the ferry?",
    "contexts": [FERRY, "The harbour has a museum."],
    "answer": "The ferry leaves at six. The ferry has a cafe. Bicycles travel free.",
    "ground_truth": "The ferry leaves at six. Dogs need a ticket.",
}


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def numbered_rows(count):
    """Rows that all differ. Every third answer is half unsupported."""
    return [
        {
            "id": f"row-{n}",
            "question": f"What is in crate {n}?",
            "contexts": [f"Crate {n} holds lanterns."],
            "answer": f"Crate {n} holds lanterns." + (f" Crate {n} is red." if n % 3 == 0 else ""),
        }
        for n in range(count)
    ]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def eventually(condition, seconds=60):
    """Waits for another thread or process. The limit only keeps a broken test from hanging."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return value
