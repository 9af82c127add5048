"""The l1 ball."""

import math

import numpy as np

from onlinegym.arguments import MAX_DIM, Array, count, positive
from onlinegym.compiler import kernel
from onlinegym.compiler.vectors import add_scaled, copy_into
from onlinegym.domains.base import SLACK
from onlinegym.domains.outlines import hull
from onlinegym.domains.polytope import Polytope, bounded_least_squares, ridge_step
from onlinegym.domains.separable import simplex_maximum
from onlinegym.domains.simplex import project_onto_simplex
from onlinegym.domains.spectral import rank_cutoff


@kernel
def _l1_norm(x: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += abs(x[i])
    return total


class L1Ball(Polytope):
    """The points whose absolute values sum to at most `radius`."""

    compiled = True

    def __init__(self, dim: int, radius: float = 1.0) -> None:
        dim, self.radius = count("dim", dim, most=MAX_DIM), positive("radius", radius)
        corner = np.full(dim, self.radius)
        super().__init__(np.zeros(dim), -corner, corner, 2 * radius, radius)

    def __repr__(self) -> str:
        return f"L1Ball({self.dim}, radius={self.radius})"

    def strains(self, i: int, value: float) -> tuple[float, float]:
        return abs(value), 0.0

    def bears(self, length: float, _: float) -> bool:
        return length <= self.radius * (1 + SLACK)

    @kernel
    def project_unchecked(self, x: Array, weights: Array | None = None) -> None:
        if _l1_norm(x) > self.radius:
            sizes = np.empty(len(x))
            for i in range(len(x)):
                sizes[i] = abs(x[i])
            project_onto_simplex(sizes, weights, self.radius)
            for i in range(len(x)):
                x[i] = math.copysign(sizes[i], x[i])

    @kernel
    def extent(self, a: Array) -> tuple[float, float]:
        largest = 0.0
        for i in range(len(a)):
            largest = max(largest, abs(a[i]))
        return -self.radius * largest, self.radius * largest

    def nearest_on_face(self, a: Array, sign: float, anchor: Array, out: Array) -> None:
        greatest = self.extent(a)[1]
        if greatest == 0:
            copy_into(out, anchor)
            return
        for i in range(len(a)):  # the face is a simplex, and -3 radii is too low to enter it
            on_face = self.radius * abs(a[i]) == greatest
            out[i] = math.copysign(1.0, sign * a[i]) * anchor[i] if on_face else -3 * self.radius
        project_onto_simplex(out, None, self.radius)
        for i in range(len(a)):
            out[i] = math.copysign(out[i], sign * a[i])

    def least_squares(self, a: Array, b: Array, ridge: float, anchor: Array, x: Array) -> None:
        unconstrained = anchor + ridge_step(a, b - a @ anchor, ridge, rank_cutoff(a))[0]
        if _l1_norm(unconstrained) <= self.radius:
            copy_into(x, unconstrained)
            return
        # The answer is on the surface: a simplex in the positive and negative parts of x.
        dim = len(x)
        parts = np.maximum(np.concatenate((x, -x)), 0.0)
        if _l1_norm(x) < self.radius * (1 - SLACK):
            parts = np.maximum(np.concatenate((unconstrained, -unconstrained)), 0.0)
            project_onto_simplex(parts, None, self.radius)
        parts *= self.radius / np.sum(parts)
        both, anchors = np.concatenate((a, -a), axis=1), np.concatenate((anchor, -anchor))
        low, high = np.zeros(2 * dim), np.full(2 * dim, 2 * self.radius)
        bounded_least_squares(np.ascontiguousarray(both), b, ridge, anchors, low, high, True, parts)
        add_scaled(x, parts[:dim], -1.0, parts[dim:])
        self.project_unchecked(x, None)

    def separable_maximum(self, q: Array, p: Array, scratch: Array) -> tuple[float, float]:
        for i in range(len(p)):  # each coordinate does best with the sign of its p
            scratch[i] = abs(p[i])
        greatest = simplex_maximum(q, scratch, self.radius, True)
        return greatest, greatest

    def outline(self, a: Array, other: Array, scratch: Array, out: Array) -> int:
        for i in range(2 * len(a)):
            length = self.radius if i % 2 else -self.radius
            scratch[0, i], scratch[1, i] = length * a[i // 2], length * other[i // 2]
        return hull(scratch, out)

    def corners(self) -> Array:
        return self.radius * np.vstack([np.eye(self.dim), -np.eye(self.dim)])

    def inner_radius(self) -> float:
        return self.radius / math.sqrt(self.dim)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        draws = rng.laplace(size=(count, self.dim + 1))
        return self.radius * draws[:, : self.dim] / np.abs(draws).sum(axis=1, keepdims=True)
