"""Tracing platforms as sources of samples and as sinks. docs/platforms.md is the guide."""

from rageval.connectors._langfuse import Langfuse
from rageval.connectors._langsmith import LangSmith
from rageval.connectors._mlflow import MLflow
from rageval.connectors._phoenix import Phoenix

__all__ = ["LangSmith", "Langfuse", "MLflow", "Phoenix"]
