"""Quadratic losses of any rank."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from onlinegym.arguments import Array, number
from onlinegym.compiler import kernel, summing
from onlinegym.compiler.vectors import add_scaled, copy_into, dot
from onlinegym.domains import GameDomain
from onlinegym.errors import InputError
from onlinegym.losses.base import Loss, row
from onlinegym.losses.constants import Constants


def scaled_eigenvectors(hessian: Array) -> tuple[Array, Array, Array]:
    """hessian = S V' diag(values) V S, as (values, V, the diagonal of S); also for a stack.

    S gives the matrix a unit diagonal first, so that a badly scaled coordinate keeps its digits.
    Eigenvalues within rounding of zero become zero.
    """
    scale = np.sqrt(np.abs(np.diagonal(hessian, axis1=-2, axis2=-1)))
    divisor = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(hessian / divisor[..., :, None] / divisor[..., None, :])
    values[np.abs(values) <= 4e-16 * hessian.shape[-1] * values[..., -1:]] = 0.0
    return values, np.swapaxes(vectors, -1, -2), scale


class QuadraticLoss(Loss):
    """A non-negative convex quadratic."""

    quadratic = True

    @abstractmethod
    def curvature_range(self) -> tuple[Array, Array]:
        """Each round's least and greatest eigenvalue."""

    def constants(self, domain: GameDomain) -> Constants:
        flattest, sharpest = self.curvature_range()
        center, reach = domain.center[None], domain.reach
        slope = np.linalg.norm(self.gradients(center), axis=1)
        return Constants(
            gradient_bound=np.max(slope + sharpest * reach),
            smoothness=sharpest.max(),
            strong_convexity=max(flattest.min(), 0.0),
            loss_bound=np.max(self.values(center) + slope * reach + sharpest * reach**2 / 2),
        )

    def _slack(self, t: int, domain: Any, x: Array) -> float:
        gradient = np.empty(len(x))
        self.grad_at(t, x, gradient)
        return max(min(domain.descent_gap(x, gradient), self.value_at(t, x)), 0.0)


@summing
def _weighted_square(x: Array, center: Array, weights: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += weights[i] * ((x[i] - center[i]) * (x[i] - center[i]))
    return total


class DiagonalQuadratic(QuadraticLoss):
    """f(x) = sum_i curvature_i (x_i - center_i)^2 / 2. The center may lie outside the domain."""

    compiled = diagonal = _in_lanes = True
    axes: ClassVar[dict[str, str]] = {"curvature": "d", "center": "d"}
    shareable = ("curvature", "center")

    def __init__(self, curvature: ArrayLike, center: ArrayLike) -> None:
        self._check_and_store(curvature=curvature, center=center)
        if self._curvature.min() < 0:
            raise InputError(
                f"DiagonalQuadratic is not convex: a curvature is {self._curvature.min():g}."
            )

    @kernel
    def value_at(self, t: int, x: Array) -> float:
        return 0.5 * _weighted_square(x, row(self._center, t), row(self._curvature, t))

    @kernel(elementwise=True)
    def grad_at(self, t: int, x: Array, out: Array) -> None:
        h, c = row(self._curvature, t), row(self._center, t)
        for i in range(len(h)):
            out[i] = h[i] * (x[i] - c[i])

    def excess_at(self, t: int, x: Array, reference: Array) -> float:
        h, c, total = row(self._curvature, t), row(self._center, t), 0.0
        for i in range(len(h)):
            change = x[i] - reference[i]
            total += h[i] * change * (reference[i] - c[i] + 0.5 * change)
        return total

    def minimise_at(self, t: int, domain: Any, previous: Array, out: Array) -> float:
        h, c = row(self._curvature, t), row(self._center, t)
        for i in range(len(h)):
            out[i] = c[i] if h[i] > 0 else previous[i]
        domain.project_unchecked(out, h)
        return 0.0

    def total_hessian(self, x: Array, caution: float = 0.0) -> Array:
        return self._curvature.mean(axis=0) * len(self)

    def hessians(self) -> Array:
        return self._curvature[:, :, None] * np.eye(self._curvature.shape[1])

    def weighted_curvature(self, domain: GameDomain, weights: Array) -> tuple[Array, Array]:
        ratios = self._curvature / weights
        return ratios.min(axis=-1), ratios.max(axis=-1)

    def curvature_range(self) -> tuple[Array, Array]:
        return self._curvature.min(axis=1), self._curvature.max(axis=1)


class Quadratic(QuadraticLoss):
    """f(x) = (x - center)' hessian (x - center) / 2. The Hessian may be singular."""

    compiled = True
    # `root` is derived: its product with its transpose is the Hessian.
    axes: ClassVar[dict[str, str]] = {"hessian": "dd", "center": "d", "root": "dd"}
    shareable = ("hessian", "center")

    def __init__(self, hessian: ArrayLike, center: ArrayLike) -> None:
        self._check_and_store(hessian=hessian, center=center)
        symmetric = (self._hessian + self._hessian.transpose(0, 2, 1)) / 2
        values, vectors, scale = scaled_eigenvectors(symmetric)
        if values.min() < -1e-10:
            least = np.linalg.eigvalsh(symmetric).min()
            raise InputError(f"Quadratic is not convex: a Hessian has the eigenvalue {least:g}.")
        root = np.sqrt(np.maximum(values, 0.0))[:, :, None] * vectors * scale[:, None, :]
        self._store({"hessian": symmetric, "root": root}, self._rounds, self._single)

    def _pull(self, t: int, i: int, x: Array) -> float:
        """Coordinate i of the gradient."""
        h, c, total = row(self._hessian, t)[i], row(self._center, t), 0.0
        for j in range(len(c)):
            total += h[j] * (x[j] - c[j])
        return total

    @kernel
    def value_at(self, t: int, x: Array) -> float:
        c, total = row(self._center, t), 0.0
        for i in range(len(c)):
            total += (x[i] - c[i]) * self._pull(t, i, x)
        return 0.5 * total

    @kernel
    def grad_at(self, t: int, x: Array, out: Array) -> None:
        for i in range(len(out)):
            out[i] = self._pull(t, i, x)

    def excess_at(self, t: int, x: Array, reference: Array) -> float:
        total = 0.0
        for i in range(len(x)):
            total += (x[i] - reference[i]) * (self._pull(t, i, x) + self._pull(t, i, reference))
        return 0.5 * total

    def minimise_at(self, t: int, domain: Any, previous: Array, out: Array) -> float:
        root, center = row(self._root, t).copy(), row(self._center, t).copy()
        copy_into(out, center)
        domain.project_unchecked(out, None)
        definite = dot(root[0], root[0]) > 0  # the first row belongs to the least eigenvalue
        if not (definite and np.all(out == center)):
            domain.least_squares(root, root @ center, 0.0, previous, out)
        return self._slack(t, domain, out)

    def total_hessian(self, x: Array, caution: float = 0.0) -> Array:
        return self._hessian.mean(axis=0) * len(self)

    def hessians(self) -> Array:
        return self._hessian

    def curvature_range(self) -> tuple[Array, Array]:
        values = np.linalg.eigvalsh(self._hessian)
        return np.where(self._root[:, 0].any(axis=1), values[:, 0], 0.0), values[:, -1]


class LeastSquares(QuadraticLoss):
    """f(x) = mean_m (a_m.x - b_m)^2 / 2 + ridge |x|^2 / 2, over several samples a round."""

    compiled = True
    axes: ClassVar[dict[str, str]] = {"a": "md", "b": "m"}
    settings = ("ridge",)

    def __init__(self, a: ArrayLike, b: ArrayLike, ridge: float = 0.0) -> None:
        self.ridge = number("ridge", ridge, least=0)
        self._check_and_store(a=a, b=b)

    @kernel
    def value_at(self, t: int, x: Array) -> float:
        a, b, total = self._a[t], self._b[t], 0.0
        for m in range(len(b)):
            total += (dot(a[m], x) - b[m]) ** 2
        return 0.5 * (total / len(b) + self.ridge * dot(x, x))

    @kernel
    def grad_at(self, t: int, x: Array, out: Array) -> None:
        a, b = self._a[t], self._b[t]
        for i in range(len(out)):
            out[i] = self.ridge * x[i]
        for m in range(len(b)):
            add_scaled(out, out, (dot(a[m], x) - b[m]) / len(b), a[m])

    def excess_at(self, t: int, x: Array, reference: Array) -> float:
        a, b, fit, size = self._a[t], self._b[t], 0.0, 0.0
        for m in range(len(b)):
            change = 0.0
            for i in range(len(x)):
                change += a[m, i] * (x[i] - reference[i])
            fit += change * (dot(a[m], reference) - b[m] + 0.5 * change)
        for i in range(len(x)):
            size += (x[i] - reference[i]) * (x[i] + reference[i])
        return fit / len(b) + 0.5 * self.ridge * size

    def minimise_at(self, t: int, domain: Any, previous: Array, out: Array) -> float:
        a, b = self._a[t].copy(), self._b[t].copy()
        anchor = np.zeros(len(out)) if self.ridge > 0 else previous
        copy_into(out, previous)
        domain.least_squares(a, b, self.ridge * len(b), anchor, out)
        return self._slack(t, domain, out)

    def total_hessian(self, x: Array, caution: float = 0.0) -> Array:
        a = self._a.reshape(-1, len(x))
        return a.T @ a / self._a.shape[1] + len(self) * self.ridge * np.eye(len(x))

    def hessians(self) -> Array:
        _, samples, dim = self._a.shape
        return self._a.transpose(0, 2, 1) @ self._a / samples + self.ridge * np.eye(dim)

    def curvature_range(self) -> tuple[Array, Array]:
        _, samples, dim = self._a.shape
        values = np.linalg.svd(self._a, compute_uv=False) ** 2 / samples
        return values[:, -1] * (samples >= dim) + self.ridge, values[:, 0] + self.ridge
