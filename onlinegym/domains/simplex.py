"""The probability simplex."""

import math

import numpy as np

from onlinegym.arguments import MAX_DIM, Array, count
from onlinegym.compiler import kernel
from onlinegym.domains.base import SLACK, weight_at
from onlinegym.domains.outlines import hull
from onlinegym.domains.polytope import Polytope, bounded_least_squares
from onlinegym.domains.separable import simplex_maximum


@kernel
def _weight_in_group(weights: Array | None, i: int, weightless: bool) -> float:
    """Coordinate i's weight within the weighted or the weightless group; zero if not a member."""
    weight = weight_at(weights, i)
    return (1.0 if weight == 0 else 0.0) if weightless else weight


@kernel(long=True)
def _fill(x: Array, weights: Array | None, weightless: bool, total: float) -> None:
    """x_i <- max(x_i - level / w_i, 0) within one group, with the level that makes the total."""
    for _ in range(25):  # a far point loses its digits in the subtraction; each repeat regains them
        level = -math.inf
        for i in range(len(x)):
            weight = _weight_in_group(weights, i, weightless)
            if weight > 0:
                level = max(level, weight * (x[i] - total))
        support = len(x) + 1
        while True:  # Michelot's method: the level rises, and the support shrinks, until both rest
            excess, give, above = -total, 0.0, 0
            for i in range(len(x)):
                weight = _weight_in_group(weights, i, weightless)
                if weight > 0 and weight * x[i] >= level:
                    excess += x[i]
                    give += 1.0 / weight
                    above += 1
            if above == 0 or above >= support:
                break
            support, level = above, max(level, excess / give)
        mass = 0.0
        for i in range(len(x)):
            weight = _weight_in_group(weights, i, weightless)
            if weight > 0:
                x[i] -= level / weight
                mass += max(x[i], 0.0)
        if abs(mass - total) <= 1e-15 * total * (2 + math.sqrt(support)):
            break
    for i in range(len(x)):
        if x[i] < 0 and _weight_in_group(weights, i, weightless) > 0:
            x[i] = 0.0


@kernel
def project_onto_simplex(x: Array, weights: Array | None, total: float) -> None:
    """The weighted projection onto the points that are non-negative and sum to `total`."""
    claimed, some_weightless = 0.0, False
    for i in range(len(x)):
        if weight_at(weights, i) > 0:
            claimed += max(x[i], 0.0)
        else:
            some_weightless = True
    # Weightless coordinates take whatever the others do not claim, and otherwise nothing.
    weightless = some_weightless and claimed < total
    for i in range(len(x)):
        if _weight_in_group(weights, i, weightless) == 0 and (x[i] < 0 or not weightless):
            x[i] = 0.0
    _fill(x, weights, weightless, total - claimed if weightless else total)


class Simplex(Polytope):
    """The points that are non-negative and sum to one."""

    compiled = True

    def __init__(self, dim: int) -> None:
        dim = count("dim", dim, most=MAX_DIM)
        low, diameter = np.full(dim, float(dim == 1)), math.sqrt(2) * (dim > 1)
        super().__init__(np.full(dim, 1 / dim), low, np.ones(dim), diameter, math.sqrt(1 - 1 / dim))

    def __repr__(self) -> str:
        return f"Simplex({self.dim})"

    def strains(self, i: int, value: float) -> tuple[float, float]:
        return value, abs(value) - value

    def bears(self, total: float, negative: float) -> bool:
        return abs(total - 1.0) <= SLACK and negative <= 2 * SLACK

    @kernel
    def project_unchecked(self, x: Array, weights: Array | None = None) -> None:
        project_onto_simplex(x, weights, 1.0)

    @kernel
    def extent(self, a: Array) -> tuple[float, float]:
        least = greatest = a[0]
        for i in range(1, len(a)):
            least, greatest = min(least, a[i]), max(greatest, a[i])
        return least, greatest

    def nearest_on_face(self, a: Array, sign: float, anchor: Array, out: Array) -> None:
        least, greatest = self.extent(a)
        for i in range(len(a)):  # -2 is too low to enter the projection's support
            out[i] = anchor[i] if a[i] == (greatest if sign > 0 else least) else -2.0
        self.project_unchecked(out, None)

    def least_squares(self, a: Array, b: Array, ridge: float, anchor: Array, x: Array) -> None:
        bounded_least_squares(a, b, ridge, anchor, np.zeros(len(x)), np.full(len(x), 2.0), True, x)
        self.project_unchecked(x, None)

    def pivot(self) -> Array:
        return np.zeros(self.dim)

    def separable_maximum(self, q: Array, p: Array, scratch: Array) -> tuple[float, float]:
        greatest = simplex_maximum(q, p, 1.0, False)
        return greatest, greatest

    def outline(self, a: Array, other: Array, scratch: Array, out: Array) -> int:
        for i in range(len(a)):
            scratch[0, i], scratch[1, i] = a[i], other[i]
        return hull(scratch[:, : len(a)], out)

    def corners(self) -> Array:
        return np.eye(self.dim)

    def inner_radius(self) -> float:
        return 1 / math.sqrt(self.dim * (self.dim - 1)) if self.dim > 1 else 0.0

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        draws = rng.standard_exponential((count, self.dim))
        return draws / draws.sum(axis=1, keepdims=True)
