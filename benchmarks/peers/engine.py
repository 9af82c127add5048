"""`og.run` against one hand-fused Numba loop, which checks no rule and records nothing."""

import math
from functools import partial

import numba
import numpy as np
from data import MOMENTUM, ROUNDS, built_in, regression, step_size, total_loss
from table import check_same, cost_row, timed

fused = numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy")


@fused
def ogd(a, b, alpha):
    x, total = np.zeros(a.shape[1]), 0.0
    for t in range(len(a)):
        error = -b[t]
        for i in range(len(x)):
            error += a[t, i] * x[i]
        total += error * error / 2
        for i in range(len(x)):
            x[i] = min(max(x[i] - alpha * error * a[t, i], -1.0), 1.0)
    return total


@fused
def m_adagrad(a, b, alpha):
    dim, total = a.shape[1], 0.0
    x, m, v = np.zeros(dim), np.zeros(dim), np.zeros(dim)
    for t in range(len(a)):
        error = -b[t]
        for i in range(dim):
            error += a[t, i] * x[i]
        total += error * error / 2
        for i in range(dim):
            g = error * a[t, i]
            m[i] = MOMENTUM * m[i] + (1 - MOMENTUM) * g
            v[i] += g * g
            move = alpha * m[i] / math.sqrt(v[i]) if v[i] > 0 else 0.0
            x[i] = min(max(x[i] - move, -1.0), 1.0)
    return total


def rows():
    for name, loop in (("OGD", ogd), ("MAdaGrad", m_adagrad)):
        for dim, rounds in ROUNDS.items():
            a, b, adversary = regression(dim, rounds)
            ours, theirs = timed(
                partial(total_loss, adversary, built_in(name, dim)),
                partial(loop, a, b, step_size(name, dim)),
                repeats=20,
            )
            check_same(ours.result, theirs.result)
            work = f"Engine: {name}, dim {dim}, a round"
            cost_row(work, ours.per(rounds), "A fused Numba loop", theirs.per(rounds), at_most=1.3)
