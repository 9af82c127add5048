"""A comparison as one page, with figures and tables for a paper."""

from onlinegym.reporting.report.assemble import report
from onlinegym.reporting.report.content import Table

__all__ = ["Table", "report"]
