"""Scores a running app's requests in the background."""

from rageval.online.alerts import Alert
from rageval.online.limits import Counts, Limits
from rageval.online.processor import RagEvalSpanProcessor
from rageval.online.recording.added import add_contexts
from rageval.online.scorer import Scorer

__all__ = ["Alert", "Counts", "Limits", "RagEvalSpanProcessor", "Scorer", "add_contexts"]
