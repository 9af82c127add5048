"""A gradient as a length and a direction."""

import numpy as np

from onlinegym import kernel
from onlinegym.arguments import Array
from onlinegym.compiler.vectors import norm
from onlinegym.domains import GameDomain


def has_fixed_sum(domain: GameDomain) -> bool:
    """Whether the coordinates have one sum all over the domain, as on a simplex."""
    center, reach = domain.center, domain.reach
    moves = [domain.project(center + side * reach) - center for side in (-1, 1)]
    return bool(np.abs(moves).max() <= 1e-12 * reach)


@kernel(reorder=False)
def remove_mean(g: Array) -> None:
    first, total = g[0], 0.0
    for i in range(len(g)):
        g[i] -= first  # so that equal coordinates leave no rounding behind
        total += g[i]
    for i in range(len(g)):
        g[i] -= total / len(g)


@kernel
def to_direction(g: Array) -> float:
    """Scale g to length 1, unless it is zero, and return its length. No square overflows."""
    largest = 0.0
    for i in range(len(g)):
        largest = max(largest, abs(g[i]))
    if largest == 0:
        return 0.0
    for i in range(len(g)):
        g[i] /= largest
    length = norm(g)
    for i in range(len(g)):
        g[i] /= length
    return largest * length
