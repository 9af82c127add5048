"""Many copies of gradient descent side by side."""

import math

import numpy as np

from onlinegym import Compilable, kernel
from onlinegym.arguments import Array
from onlinegym.compiler.vectors import add_scaled, copy_into, dot, squared_distance
from onlinegym.domains import GameDomain


def doubling(least: float, most: float) -> Array:
    """least, 2 least, 4 least, ..., ending at `most`."""
    levels = max(math.ceil(math.log2(most / least) - 1e-12), 0) + 1
    return np.minimum(least * 2.0 ** np.arange(levels), most)


@kernel
def weighted_mean(weights: Array, points: Array, out: Array) -> None:
    """The weights sum to one."""
    for i in range(len(out)):
        out[i] = weights[0] * points[0, i]
    for k in range(1, len(weights)):
        add_scaled(out, out, weights[k], points[k])


class StepPool(Compilable):
    """A member for each step size. `x[k]` is member k's point, and `moved[k]` the square of its
    last move. Optimistic members step from `anchors[k]`."""

    compiled = True

    def __init__(self, domain: GameDomain, start: Array, steps: Array) -> None:
        self.domain, self.steps, self.size = domain, np.array(steps, np.float64), len(steps)
        self.x, self.anchors = np.tile(start, (2, len(steps), 1))
        self.moved, self.ahead = np.zeros(len(steps)), np.zeros(domain.dim)

    def _move(self, k: int, origin: Array, g: Array) -> None:
        self.domain.project_step(self.ahead, origin, -self.steps[k], g)
        self.moved[k] = squared_distance(self.ahead, self.x[k])
        copy_into(self.x[k], self.ahead)

    def descend(self, k: int, g: Array) -> None:
        self._move(k, self.x[k], g)

    def learn(self, k: int, g: Array) -> None:
        """The optimistic member's true step, which moves its anchor."""
        anchor = self.anchors[k]
        self.domain.project_step(anchor, anchor, -self.steps[k], g)

    def expect(self, k: int, guess: Array) -> None:
        self._move(k, self.anchors[k], guess)

    def price(self, k: int, g: Array) -> float:
        """Member k's linear loss."""
        return dot(g, self.x[k])

    def blend(self, weights: Array, out: Array) -> None:
        weighted_mean(weights, self.x, out)
