"""Scores a running app's requests in the background."""

from rageval.online.backlog import Counts, Limits
from rageval.online.processor import RagEvalSpanProcessor
from rageval.online.scorer import Scorer
from rageval.online.watch import Alert

__all__ = ["Alert", "Counts", "Limits", "RagEvalSpanProcessor", "Scorer"]
