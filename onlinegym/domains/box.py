"""The box."""

import math

import numpy as np
from numpy.typing import ArrayLike

from onlinegym.arguments import MAX_DIM, Array, count, finite_array
from onlinegym.compiler import choose, everywhere, kernel
from onlinegym.compiler.vectors import dot, entry
from onlinegym.domains.base import FLOAT32_ROUNDING, SLACK
from onlinegym.domains.outlines import zonogon
from onlinegym.domains.polytope import Polytope, bounded_least_squares
from onlinegym.domains.separable import parabola_maximum
from onlinegym.errors import InputError

Bound = Array | float


@kernel(elementwise=True)
def _clip(out: Array, x: Array, scale: float, g: Array | None, low: Bound, high: Bound) -> None:
    """out <- x + scale g, or x alone, brought within the bounds."""
    for i in range(len(out)):
        value = x[i] if g is None else x[i] + scale * g[i]
        least, most = entry(low, i), entry(high, i)
        raised = choose(value < least, least, value)  # unlike min and max, this keeps a NaN
        out[i] = choose(raised > most, most, raised)


class Box(Polytope):
    """The points with low <= x <= high. Bounds are numbers or vectors; numbers need `dim`."""

    compiled = _in_lanes = True

    def __init__(self, low: ArrayLike, high: ArrayLike, dim: int | None = None) -> None:
        low, high = finite_array("low", low), finite_array("high", high)
        if dim is None and low.ndim == high.ndim == 0:
            raise InputError("A Box whose bounds are both numbers needs dim.")
        dim = count("dim", max(low.size, high.size) if dim is None else dim, most=MAX_DIM)
        if not {low.shape, high.shape} <= {(), (dim,)}:
            raise InputError(
                f"low and high must be numbers or have shape ({dim},), "
                f"not {low.shape} and {high.shape}."
            )
        low, high = np.broadcast_to(low, dim), np.broadcast_to(high, dim)
        if (low > high).any():
            i = np.argmax(low > high)
            raise InputError(f"The Box is empty: low {low[i]} is above high {high[i]}.")
        diameter = math.dist(low, high)
        super().__init__((low + high) / 2, low, high, diameter, diameter / 2)
        slack = SLACK * (high - low) + FLOAT32_ROUNDING * np.maximum(-low, high)
        self._floor, self._ceiling = low - slack, high + slack
        self._cube = bool(np.ptp(low) == np.ptp(high) == 0)  # then loops read only x
        self._cube_floor, self._cube_ceiling = float(self._floor[0]), float(self._ceiling[0])

    def __repr__(self) -> str:
        low, high = (b[0].item() if np.ptp(b) == 0 else b.tolist() for b in (self.low, self.high))
        return f"Box({low}, {high}, dim={self.dim})"

    def strains(self, i: int, value: float) -> tuple[float, float]:
        floor = self._cube_floor if self._cube else self._floor[i]
        ceiling = self._cube_ceiling if self._cube else self._ceiling[i]
        return choose((floor <= value) & (value <= ceiling), 0.0, 1.0), 0.0

    def bears(self, outside: float, _: float) -> bool:
        return everywhere(outside == 0)

    @kernel
    def project_unchecked(self, x: Array, weights: Array | None = None) -> None:
        self._project_step(x, x, 0.0, None)

    @kernel
    def _project_step(self, out: Array, x: Array, scale: float, g: Array | None) -> None:
        if self._cube:
            _clip(out, x, scale, g, self.low[0], self.high[0])
        else:
            _clip(out, x, scale, g, self.low, self.high)

    @kernel
    def extent(self, a: Array) -> tuple[float, float]:
        least = greatest = 0.0
        for i in range(len(a)):
            at_low, at_high = a[i] * self.low[i], a[i] * self.high[i]
            least += at_low if at_low < at_high else at_high
            greatest += at_high if at_low < at_high else at_low
        return least, greatest

    def nearest_on_face(self, a: Array, sign: float, anchor: Array, out: Array) -> None:
        for i in range(len(a)):
            out[i] = anchor[i] if a[i] == 0 else self.high[i] if sign * a[i] > 0 else self.low[i]

    def least_squares(self, a: Array, b: Array, ridge: float, anchor: Array, x: Array) -> None:
        bounded_least_squares(a, b, ridge, anchor, self.low.copy(), self.high.copy(), False, x)

    def separable_maximum(self, q: Array, p: Array, scratch: Array) -> tuple[float, float]:
        total = 0.0
        for i in range(len(q)):
            half = 0.5 * (self.high[i] - self.low[i])
            total += parabola_maximum(q[i], p[i], -half, half)
        return total, total

    def outline(self, a: Array, other: Array, scratch: Array, out: Array) -> int:
        for i in range(len(a)):
            half = 0.5 * (self.high[i] - self.low[i])
            scratch[0, i], scratch[1, i] = half * a[i], half * other[i]
        return zonogon(dot(a, self._center), dot(other, self._center), scratch[:, : len(a)], out)

    def inner_radius(self) -> float:
        return float(np.min(self.high - self.low)) / 2

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.uniform(self.low, self.high, (count, self.dim))
