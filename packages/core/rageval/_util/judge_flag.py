"""Marks the judge's own calls, so that nothing which watches the app scores them in turn."""

from contextvars import ContextVar

judging: ContextVar[bool] = ContextVar("rageval_judging", default=False)
