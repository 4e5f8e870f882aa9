"""One HTML file that shows runs, and works offline."""

from rageval.report.render import write_report

__all__ = ["write_report"]
