"""Does a RAG system answer from what it retrieved, and did it retrieve what it needed?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rageval.batch.evaluate import aevaluate, estimate, evaluate
from rageval.decisions.calibration import calibrate
from rageval.decisions.comparison import compare
from rageval.decisions.gates import assert_passes, gate
from rageval.decisions.labels import rows_to_label
from rageval.errors import InputError, JudgeError, RagEvalError, RunStoppedError
from rageval.runs.result import Result, load_run
from rageval.runs.sink import Sink
from rageval.sample import Context, Sample, Turn
from rageval.score import Evidence, Row, Score

_ON_FIRST_USE = {
    "adapt_judge": "rageval.tuning.adapt",
    "evaluate_app": "rageval.apps.evaluate",
    "write_report": "rageval.report",
}

if TYPE_CHECKING:
    from rageval.apps.evaluate import evaluate_app
    from rageval.report import write_report
    from rageval.tuning.adapt import adapt_judge
else:

    def __getattr__(name: str) -> Any:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'rageval' has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_ON_FIRST_USE]


__version__ = "0.1.0"

__all__ = [
    "Context",
    "Evidence",
    "InputError",
    "JudgeError",
    "RagEvalError",
    "Result",
    "Row",
    "RunStoppedError",
    "Sample",
    "Score",
    "Sink",
    "Turn",
    "adapt_judge",
    "aevaluate",
    "assert_passes",
    "calibrate",
    "compare",
    "estimate",
    "evaluate",
    "evaluate_app",
    "gate",
    "load_run",
    "rows_to_label",
    "write_report",
]
