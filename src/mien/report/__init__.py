"""What people look at: the report, review in the browser, overlay videos and plots."""

from mien.report.page import write_page, write_report

__all__ = ["write_page", "write_report"]
