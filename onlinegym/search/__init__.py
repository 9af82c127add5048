"""Searches loss sequences for an agent's worst case."""

from onlinegym.search.request import worst_case
from onlinegym.search.result import WorstCase

__all__ = ["WorstCase", "worst_case"]
