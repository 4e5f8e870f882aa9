"""Writes questions and ground truths from documents. docs/test-sets.md is the guide."""

from rageval.testset.generator import TestsetGenerator
from rageval.testset.result import Testset

__all__ = ["Testset", "TestsetGenerator"]
