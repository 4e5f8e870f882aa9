"""Reads RAG requests out of OpenTelemetry spans."""

from rageval.traces.assembler import Skipped
from rageval.traces.files import Captured, read_traces
from rageval.traces.request import Request

__all__ = ["Captured", "Request", "Skipped", "read_traces"]
