"""The HTML report."""

from pipelines.report.page import check_report, write_report

__all__ = ["check_report", "write_report"]
