"""A gradient as a direction and a length, neither of which depends on the losses' scale."""

import math

import numpy as np

from onlinegym import Compilable, kernel
from onlinegym.arguments import Array
from onlinegym.compiler.vectors import norm
from onlinegym.domains import GameDomain

GREATEST_LENGTH = 1e100  # beyond it the unit grows, lest lengths overflow


def _has_fixed_sum(domain: GameDomain) -> bool:
    """Whether the coordinates have one sum all over the domain, as on a simplex."""
    center, reach = domain.center, domain.reach
    moves = [domain.project(center + side * reach) - center for side in (-1, 1)]
    return bool(np.abs(moves).max() <= 1e-12 * reach)


@kernel(reorder=False)
def _remove_mean(g: Array) -> None:
    first, total = g[0], 0.0
    for i in range(len(g)):
        g[i] -= first  # so that equal coordinates leave no rounding behind
        total += g[i]
    for i in range(len(g)):
        g[i] -= total / len(g)


class Directions(Compilable):
    """Reads gradients in units of the first, to 24 bits.

    Scaling the losses changes a gradient's last bits, which a learner at the edge of stability
    would amplify. This way it nearly always sees the very same numbers.
    """

    compiled = True

    def __init__(self, domain: GameDomain) -> None:
        self.fixed_sum, self.unit = _has_fixed_sum(domain), 0.0

    @kernel(long=True)
    def split(self, g: Array) -> float:
        """Scale g to length 1, unless it is zero, and return its length."""
        if self.fixed_sum:  # what all coordinates share says nothing, and would pass for noise
            _remove_mean(g)
        largest = 0.0
        for i in range(len(g)):
            largest = max(largest, abs(g[i]))
        if largest == 0:
            return 0.0
        self.unit = max(self.unit if self.unit else largest, largest / GREATEST_LENGTH)
        for i in range(len(g)):
            g[i] = np.float32(g[i] / largest)
        length = norm(g)
        for i in range(len(g)):
            g[i] /= length
        fraction, exponent = math.frexp(largest / self.unit)
        return math.ldexp(length * np.float64(np.float32(fraction)), exponent)
