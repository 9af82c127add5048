"""Running games, comparing agents, and keeping the results."""

from onlinegym.experiments.grids import Tuning
from onlinegym.experiments.result import Result
from onlinegym.experiments.single import run
from onlinegym.experiments.store import load

__all__ = ["Result", "Tuning", "load", "run"]
