"""The record of play."""

from typing import NamedTuple

import numpy as np

from onlinegym.arguments import Array
from onlinegym.compiler import aligned_empty


class Moves(NamedTuple):
    """The action and the loss of each of some consecutive rounds.

    If there is one row of actions for several rounds, it holds only the latest.
    """

    actions: Array
    values: Array

    @classmethod
    def blank(cls, rounds: int, dim: int, keep_actions: bool = True) -> "Moves":
        return cls(aligned_empty(rounds if keep_actions else 1, dim), np.empty(rounds))

    def during(self, first: int, rounds: int) -> "Moves":
        return Moves(self.actions[first : first + rounds], self.values[first : first + rounds])
