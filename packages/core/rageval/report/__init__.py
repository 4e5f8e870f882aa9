"""One HTML file that shows runs, and works offline."""

from rageval.report.writing import write_report

__all__ = ["write_report"]
