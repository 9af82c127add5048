"""Steps in a norm that is learnt from the gradients: diagonal, or a full matrix."""

import numpy as np

from onlinegym import Compilable, InputError, kernel
from onlinegym.arguments import Array, count
from onlinegym.compiler import choose
from onlinegym.compiler.vectors import add_scaled, copy_into, dot
from onlinegym.domains import GameDomain
from onlinegym.domains.base import ExactDomain

MAX_MATRIX_NUMBERS = 10**8


@kernel(elementwise=True)
def _divide(x: Array, step: float, direction: Array, h: Array) -> None:
    for i in range(len(x)):
        x[i] -= choose(h[i] != 0, step * direction[i] / h[i], 0.0)


@kernel
def scaled_step(domain: GameDomain, x: Array, step: float, direction: Array, h: Array) -> None:
    """x <- P_h(x - step direction/h), with direction/h = 0 where h = 0."""
    _divide(x, step, direction, h)
    domain.project_in_place(x, h)


@kernel(elementwise=True)
def _average(m: Array, v: Array, g: Array, beta1: float, beta2: float) -> None:
    for i in range(len(g)):
        m[i] = beta1 * m[i] + (1 - beta1) * g[i]
    for i in range(len(g)):
        v[i] = beta2 * v[i] + (1 - beta2) * g[i] * g[i]


class Moments(Compilable):
    """Moving averages `m` of the gradients and `v` of their squares, in a row for each copy."""

    compiled = _in_lanes = True

    def __init__(self, dim: int, copies: int = 1) -> None:
        self.m, self.v = np.zeros((2, copies, dim))

    def add(self, copy: int, g: Array, beta1: float, beta2: float) -> None:
        _average(self.m[copy], self.v[copy], g, beta1, beta2)


@kernel
def _add_outer(matrix: Array, inverse: Array, weight: float, g: Array, solved: Array) -> None:
    """Sherman and Morrison's formula. It leaves the new inverse times g in `solved`."""
    for i in range(len(g)):
        solved[i] = dot(inverse[i], g)
    shrink = 1 / (1 + weight * dot(g, solved))
    for i in range(len(g)):
        add_scaled(matrix[i], matrix[i], weight * g[i], g)
        add_scaled(inverse[i], inverse[i], -weight * shrink * solved[i], solved)
    for i in range(len(g)):
        solved[i] *= shrink


class MatrixMetric(Compilable):
    """Matrices A that start as `ridge` times the identity and gather outer products."""

    compiled = True

    def __init__(self, domain: GameDomain, ridge: float, copies: int = 1) -> None:
        if not isinstance(domain, ExactDomain):
            raise InputError("its matrix-norm projection needs a built-in domain.")
        count("the size of its matrices", copies * domain.dim**2, most=MAX_MATRIX_NUMBERS)
        identities = np.tile(np.eye(domain.dim), (copies, 1, 1))
        self.domain, self.matrix, self.inverse = domain, ridge * identities, identities / ridge
        self.target, self.solved = np.zeros((2, domain.dim))

    def step(self, copy: int, x: Array, weight: float, step: float, g: Array) -> None:
        """A <- A + weight g g';  x <- the point nearest to x - step A^-1 g in the norm of A."""
        _add_outer(self.matrix[copy], self.inverse[copy], weight, g, self.solved)
        add_scaled(self.target, x, -step, self.solved)
        copy_into(x, self.target)
        self.domain.project_in_place(x)
        if (x != self.target).any():
            self.domain.project_in_norm(self.matrix[copy], self.target, x)
