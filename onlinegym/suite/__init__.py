"""The standard suite: fixed tasks, on which agents are scored against tuned gradient descent."""

from onlinegym.suite.running import run_suite
from onlinegym.suite.scorecard import Scorecard
from onlinegym.suite.tasks import TASKS, VERSION

__all__ = ["TASKS", "VERSION", "Scorecard", "run_suite"]
