"""Whole comparisons and experiments, from checking the request to writing the results."""

from onlinegym.api.comparison import FailedRunWarning, compare
from onlinegym.api.experiment import run_experiment

__all__ = ["FailedRunWarning", "compare", "run_experiment"]
