"""Gains that are large in the directions about which little is known."""

import numpy as np

from onlinegym import Compilable
from onlinegym.arguments import Array
from onlinegym.compiler.vectors import dot

MAX_FULL_DIM = 64


class KalmanGains(Compilable):
    """Covariances P, in units of an observation's noise, that start as `variance` times the
    identity. Above MAX_FULL_DIM dimensions only their diagonals are kept."""

    compiled = True

    def __init__(self, dim: int, variance: float, copies: int = 1) -> None:
        self.full = dim <= MAX_FULL_DIM
        first = np.eye(dim) if self.full else np.ones((1, dim))
        self.covariances = np.tile(variance * first, (copies, 1, 1))

    def loosen(self, copy: int, kept: float, added: float) -> None:
        """P <- kept P + added I"""
        p = self.covariances[copy]
        if kept != 1:
            for i in range(p.shape[0]):
                for j in range(p.shape[1]):
                    p[i, j] *= kept
        for j in range(p.shape[1]):
            p[j if self.full else 0, j] += added

    def observe(self, copy: int, n: Array, weight: float, gain: Array) -> None:
        """gain <- P n / (1 + weight n.P n);  P <- P - weight gain (P n)'"""
        p = self.covariances[copy]
        if self.full:
            for i in range(len(n)):
                gain[i] = dot(p[i], n)
        else:
            for i in range(len(n)):
                gain[i] = p[0, i] * n[i]
        shrink = 1 / (1 + weight * abs(dot(gain, n)))  # rounding may leave P a little indefinite
        if self.full:
            for i in range(len(n)):
                share = weight * shrink * gain[i]
                for j in range(len(n)):
                    p[i, j] -= share * gain[j]
        else:
            for i in range(len(n)):
                p[0, i] -= weight * shrink * gain[i] * gain[i]
        for i in range(len(n)):
            gain[i] *= shrink
