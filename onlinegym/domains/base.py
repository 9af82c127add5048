"""What a domain is: the little that a user writes, and the rest that a game needs."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlinegym.arguments import Array, is_float_vector, vector
from onlinegym.compiler import Compilable, kernel, undispatched, when_compiled
from onlinegym.compiler.lanes import LANES_DTYPE
from onlinegym.compiler.vectors import add_scaled, all_at_least, all_finite, dot
from onlinegym.errors import InputError

# A point is feasible within SLACK of the domain's size, plus one float32 rounding of its position.
SLACK = 1e-6
FLOAT32_ROUNDING = 2.0**-23
ITEM_SIZES = (8, LANES_DTYPE.itemsize)  # of a float64, and of one for each lane


class Domain(ABC):
    """A closed, bounded, convex set. For your own, set `dim` and `center` and write `project`.

    Also set `diameter` if you know it: otherwise that of an enclosing box is used.
    """

    dim: int
    center: Array

    @abstractmethod
    def project(self, x: ArrayLike, weights: ArrayLike | None = None) -> Array:
        """The point y of the domain that minimises sum_i weights_i (y_i - x_i)^2.

        Zero weights mean the limit of equal, vanishing weights.
        """


def _unchecked_point(x: Any, dim: int) -> Array:
    if len(x) != dim:
        raise InputError("The point to project has the wrong length.")
    return x.astype(np.float64)


@when_compiled(_unchecked_point)
def _point(x: Any, dim: int) -> Array:
    return vector("x", x, dim).copy()


def _projection(self: Any, x: Any, weights: Any = None) -> Array:
    point = _point(x, self.dim)
    if weights is not None and (len(weights) != self.dim or not all_at_least(weights, 0.0)):
        raise InputError("The weights must be as many as the dimension, and none negative.")
    self.project_unchecked(point, weights)
    return point


def _own_copy(name: str, value: Any, dim: int) -> Array:
    """A float64 vector of this length. Whether it is finite is left to the caller to check."""
    return (
        value if is_float_vector(value) and len(value) == dim else vector(name, value, dim)
    ).copy()


@kernel
def _rescale(weights: Array) -> None:
    largest = 0.0
    for i in range(len(weights)):
        largest = max(largest, weights[i])
    for i in range(len(weights)):
        weights[i] /= largest or 1.0


@kernel
def _project_if_valid(domain: Any, x: Array, weights: Array | None) -> bool:
    if not all_finite(x):
        return False
    if weights is not None:
        if not (all_finite(weights) and all_at_least(weights, 0.0)):
            return False
        _rescale(weights)
    domain.project_unchecked(x, weights)
    return True


_project_plainly, _project_weighted = (
    undispatched(_project_if_valid),
    undispatched(_project_if_valid),
)


def _check_length(x: Array, dim: int, written: bool = True) -> None:
    if len(x) != dim or x.itemsize not in ITEM_SIZES:
        raise InputError("Projecting in place needs float64 arrays as long as the dimension.")


@when_compiled(_check_length)
def _check_writable(x: Any, dim: int, written: bool = True) -> None:
    if not (isinstance(x, np.ndarray) and x.dtype == np.float64 and x.shape == (dim,)):
        raise InputError(f"Projecting in place needs float64 arrays of shape ({dim},).")
    if written and not x.flags.writeable:
        raise InputError("Projecting in place was given a read-only array; copy it first.")


def _admits(self: Any, x: Any) -> bool:
    return len(x) == self.dim and self.admits(x)


@kernel
def weight_at(weights: Array | None, i: int) -> float:
    return 1.0 if weights is None else weights[i]


class GameDomain(Compilable, Domain):
    """A domain as agents, losses and the referee use it.

    Attributes:
        low, high: The corners of an enclosing box, the smallest for built-in domains.
        diameter: The greatest Euclidean distance between two points.
        reach: The greatest Euclidean distance from the centre.
    """

    _immutable = _frozen = True

    def __init__(
        self, center: ArrayLike, low: ArrayLike, high: ArrayLike, diameter: float, reach: float
    ) -> None:
        self.dim = np.size(center)
        self._center = vector("center", center, self.dim)
        self.low, self.high = vector("low", low, self.dim), vector("high", high, self.dim)
        self.diameter, self.reach = float(diameter), float(reach)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            raise AttributeError(f"A domain's {name} cannot be changed; make a new domain.")
        super().__setattr__(name, value)

    def __deepcopy__(self, memo: Any) -> "GameDomain":
        return self

    @property
    def center(self) -> Array:  # type: ignore[override]
        """A new array each time, so an agent may start from it and move it in place."""
        return self._center.copy()

    @when_compiled(_admits)
    def contains(self, x: ArrayLike) -> bool:
        """Whether x is feasible, within a tolerance that admits float32 rounding."""
        point = np.array(x, dtype=np.float64)
        return point.shape == (self.dim,) and self.admits(point)

    @when_compiled(_projection)
    def project(self, x: ArrayLike, weights: ArrayLike | None = None) -> Array:
        point = _own_copy("x", x, self.dim)
        if weights is None:
            valid = _project_plainly(self, point, None)
        else:
            valid = _project_weighted(self, point, _own_copy("weights", weights, self.dim))
        if not valid:
            vector("x", x, self.dim)
            least = vector("weights", weights, self.dim).min()
            raise InputError(f"weights must not be negative, but one is {least}.")
        return point

    def project_in_place(self, x: Array, weights: Array | None = None) -> None:
        """`project` without allocating. x is a float64 vector, and so are the weights."""
        _check_writable(x, self.dim)
        if weights is not None:
            _check_writable(weights, self.dim, False)
        self.project_unchecked(x, weights)

    def project_step(self, out: Array, x: Array, scale: float, g: Array) -> None:
        """out <- P(x + scale g), without allocating. `out` may be x itself."""
        _check_writable(out, self.dim)
        _check_writable(x, self.dim, False)
        _check_writable(g, self.dim, False)
        self._project_step(out, x, scale, g)

    def _project_step(self, out: Array, x: Array, scale: float, g: Array) -> None:
        add_scaled(out, x, scale, g)
        self.project_unchecked(out, None)

    def support(self, direction: ArrayLike) -> float:
        """The greatest direction.x over the domain (an upper bound, for a custom domain)."""
        return self.extent(_point(direction, self.dim))[1]

    @abstractmethod
    def admits(self, x: Array) -> bool:
        """`contains` for a float64 vector of the right length. NaN is never admitted."""

    @abstractmethod
    def project_unchecked(self, x: Array, weights: Array | None = None) -> None:
        """`project_in_place` for callers that are sure of their arrays."""

    @abstractmethod
    def extent(self, a: Array) -> tuple[float, float]:
        """The least and greatest a.x."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Random points as rows, uniform for built-in domains."""

    @kernel
    def descent_gap(self, x: Array, gradient: Array) -> float:
        """A bound on f(x) - min f for any convex f with this gradient at x."""
        return max(dot(gradient, x) - self.extent(gradient)[0], 0.0)


class ExactDomain(GameDomain):
    """A domain on which every built-in loss is minimised exactly."""

    @abstractmethod
    def nearest_on_face(self, a: Array, sign: float, anchor: Array, out: Array) -> None:
        """Of the points that maximise sign * a.x, the one nearest to the feasible `anchor`."""

    @abstractmethod
    def least_squares(self, a: Array, b: Array, ridge: float, anchor: Array, x: Array) -> None:
        """Move the feasible x to the minimiser of |a x - b|^2 + ridge |x - anchor|^2.

        With ridge = 0 this is the limit: the least-squares point nearest to `anchor`.
        """

    def project_in_norm(self, matrix: Array, y: Array, x: Array) -> None:
        """Move the feasible x to the point nearest to y in the norm of a definite matrix."""
        root = np.ascontiguousarray(np.linalg.cholesky(matrix).T)
        self.least_squares(root, root @ y, 0.0, x.copy(), x)

    @abstractmethod
    def strains(self, i: int, value: float) -> tuple[float, float]:
        """A coordinate's terms in two sums that decide whether a point is feasible."""

    @abstractmethod
    def bears(self, first: float, second: float) -> bool:
        """Whether a point with these sums of `strains` is feasible."""

    @kernel
    def admits(self, x: Array) -> bool:
        first = second = 0.0
        for i in range(len(x)):
            strains = self.strains(i, x[i])
            first += strains[0]
            second += strains[1]
        return self.bears(first, second)

    @abstractmethod
    def inner_radius(self) -> float:
        """Of the largest ball around the centre that fits, within the domain's own plane."""

    def pivot(self) -> Array:
        """The point from which `separable_maximum` measures."""
        return self._center

    @abstractmethod
    def separable_maximum(self, q: Array, p: Array, scratch: Array) -> tuple[float, float]:
        """Bounds, equal to rounding, on max sum_i q_i z_i^2 / 2 + p_i z_i, with z = x - pivot."""

    def nearest_at_level(self, a: Array, level: float, anchor: Array, out: Array) -> None:
        """Of the points whose a.x is closest to `level`, the one nearest to `anchor`."""
        least, greatest = self.extent(a)
        if level >= greatest or level <= least:
            self.nearest_on_face(
                a, math.copysign(1.0, level - 0.5 * (least + greatest)), anchor, out
            )
        else:
            self._nearest_on_slice(a, level, anchor, out)

    @abstractmethod
    def _nearest_on_slice(self, a: Array, level: float, anchor: Array, out: Array) -> None:
        """`nearest_at_level` for a level strictly inside the extent."""
