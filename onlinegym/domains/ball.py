"""The Euclidean ball."""

import math

import numpy as np
from numpy.typing import ArrayLike

from onlinegym.arguments import MAX_DIM, Array, count, positive, vector
from onlinegym.compiler import choose, everywhere, kernel, summing
from onlinegym.compiler.vectors import add_scaled, copy_into, dot, norm, squared_distance
from onlinegym.domains.base import FLOAT32_ROUNDING, SLACK, ExactDomain
from onlinegym.domains.secular import secular_root, shrink_in_norm, trust_region
from onlinegym.domains.spectral import rank_cutoff, reduced_svd


@summing
def _squares(x: Array, weights: Array) -> tuple[float, float]:
    weighted = weightless = 0.0
    for i in range(len(x)):
        weighted += choose(weights[i] > 0, x[i] * x[i], 0.0)
        weightless += choose(weights[i] > 0, 0.0, x[i] * x[i])
    return weighted, weightless


@kernel(long=True, elementwise=True)
def _shrink(x: Array, weights: Array, radius: float) -> None:
    """The weighted projection onto a ball around zero: x_i <- x_i w_i / (w_i + multiplier).

    Weightless coordinates give way first, as far as they must.
    """
    weighted, weightless = _squares(x, weights)
    room = radius * radius - weighted
    scale = min(math.sqrt(max(room, 0.0) / max(weightless, 1e-300)), 1.0)
    multiplier = choose(room >= 0, 0.0, secular_root(x, weights, True, radius, 1e-14)[0])
    for i in range(len(x)):
        x[i] *= choose(weights[i] > 0, weights[i] / (weights[i] + multiplier), scale)


@kernel(long=True)
def _bring_nearer(x: Array, center: Array) -> float:
    """For a point so far away that only its direction matters. Returns its squared distance."""
    largest = 0.0
    for i in range(len(x)):
        largest = max(largest, abs(x[i] - center[i]))
    for i in range(len(x)):
        x[i] = center[i] + (x[i] - center[i]) * (1e100 / largest)
    return squared_distance(x, center)


class Ball(ExactDomain):
    """The points within Euclidean distance `radius` of `center` (default: the origin)."""

    compiled = _in_lanes = True

    def __init__(self, dim: int, radius: float = 1.0, center: ArrayLike | None = None) -> None:
        dim, self.radius = count("dim", dim, most=MAX_DIM), positive("radius", radius)
        middle = np.zeros(dim) if center is None else vector("center", center, dim)
        super().__init__(middle, middle - radius, middle + radius, 2 * radius, radius)
        self._limit = float(radius * (1 + SLACK) + FLOAT32_ROUNDING * np.linalg.norm(middle)) ** 2

    def __repr__(self) -> str:
        center = f", center={self._center.tolist()}" if self._center.any() else ""
        return f"Ball({self.dim}, radius={self.radius}{center})"

    def strains(self, i: int, value: float) -> tuple[float, float]:
        return (value - self._center[i]) * (value - self._center[i]), 0.0

    def bears(self, squared: float, _: float) -> bool:
        return everywhere(squared <= self._limit)

    @kernel
    def project_unchecked(self, x: Array, weights: Array | None = None) -> None:
        self._pull_in(x, squared_distance(x, self._center), weights)

    @kernel(elementwise=True)
    def _pull_in(self, x: Array, squared: float, weights: Array | None) -> None:
        """Project x, given its squared distance from the centre."""
        center, inside = self._center, squared <= self.radius * self.radius
        if everywhere(inside):
            return
        if squared == math.inf:
            squared = _bring_nearer(x, center)
        if weights is None:
            scale = self.radius / math.sqrt(squared)
            for i in range(len(x)):
                x[i] = choose(inside, x[i], center[i] + scale * (x[i] - center[i]))
        else:  # lanes that are inside are neither shifted nor shrunk
            shift = choose(inside, 0.0, 1.0)
            add_scaled(x, x, -shift, center)
            _shrink(x, weights, choose(inside, math.inf, self.radius))
            add_scaled(x, x, shift, center)

    @kernel
    def extent(self, a: Array) -> tuple[float, float]:
        middle, half = dot(a, self._center), self.radius * norm(a)
        return middle - half, middle + half

    def nearest_on_face(self, a: Array, sign: float, anchor: Array, out: Array) -> None:
        length = norm(a)
        if length == 0:
            copy_into(out, anchor)
        else:
            add_scaled(out, self._center, sign * self.radius / length, a)

    def _nearest_on_slice(self, a: Array, level: float, anchor: Array, out: Array) -> None:
        # The slice is a ball of one dimension less, around center + height a.
        squared_length = dot(a, a)
        height = (level - dot(a, self._center)) / squared_length
        room = max(self.radius * self.radius - height * height * squared_length, 0.0)
        add_scaled(out, anchor, -1.0, self._center)
        add_scaled(out, out, -dot(a, out) / squared_length, a)
        squared = dot(out, out)
        add_scaled(out, self._center, 1.0 if squared <= room else math.sqrt(room / squared), out)
        add_scaled(out, out, height, a)

    def least_squares(self, a: Array, b: Array, ridge: float, anchor: Array, x: Array) -> None:
        # Along the singular vectors, and the anchor's remainder, this is a weighted projection.
        left, values, right = reduced_svd(a, rank_cutoff(a))
        wanted, offset = left @ (b - a @ self._center), anchor - self._center
        along = right @ offset
        across = offset - along @ right
        rank, width = len(values), math.sqrt(dot(across, across))
        point, weights = np.zeros(rank + 1), np.zeros(rank + 1)
        point[rank], weights[rank] = width, ridge
        for k in range(rank):
            if values[k] > 0:
                weights[k] = values[k] ** 2 + ridge
                point[k] = (values[k] * wanted[k] + ridge * along[k]) / weights[k]
        _shrink(point, weights, self.radius)
        add_scaled(x, point[:rank] @ right, point[rank] / width if width > 0 else 0.0, across)
        add_scaled(x, x, 1.0, self._center)

    def project_in_norm(self, matrix: Array, y: Array, x: Array) -> None:
        add_scaled(x, y, -1.0, self._center)
        shrink_in_norm(x, matrix, self.radius)
        add_scaled(x, x, 1.0, self._center)

    def separable_maximum(self, q: Array, p: Array, scratch: Array) -> tuple[float, float]:
        return trust_region(q, p, self.radius, scratch)

    def inner_radius(self) -> float:
        return self.radius

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        # Dropping two coordinates of a point on a sphere leaves one uniform in the ball.
        normal = rng.standard_normal((count, self.dim + 2))
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        return self._center + self.radius * normal[:, : self.dim]
