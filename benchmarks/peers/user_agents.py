"""Users' agents: in plain Python against a NumPy loop, and compiled against the built-in one."""

import math
from functools import partial

import numpy as np
from data import MOMENTUM, ROUNDS, regression, total_loss
from table import check_same, cost_row, timed

import onlinegym as og

ALPHA, PYTHON_ROUNDS = 0.01, 10_000


class Descent(og.Agent):
    def reset(self, problem, rng):
        self.domain, self.x = problem.domain, problem.domain.center

    def act(self):
        return self.x

    def update(self, oracle):
        self.x = self.domain.project(self.x - ALPHA * oracle.grad(self.x))


def descent_loop(a, b):
    x, total = np.zeros(a.shape[1]), 0.0
    for features, target in zip(a, b.tolist(), strict=True):
        error = features @ x - target
        total += error * error / 2
        x = np.minimum(np.maximum(x - ALPHA * (error * features), -1.0), 1.0)  # faster than clip
    return total


class Momentum(Descent):
    def reset(self, problem, rng):
        self.domain, self.x = problem.domain, problem.domain.center
        self.m, self.v, self.g, self.h = np.zeros((4, problem.domain.dim))

    def update(self, oracle):
        g = oracle.grad(self.x)
        self.m = MOMENTUM * self.m + (1 - MOMENTUM) * g
        self.v += g * g
        h = np.sqrt(self.v)
        self.x = self.domain.project(self.x - ALPHA * self.m / h, h)


def momentum_loop(a, b):
    (x, m, v), total = np.zeros((3, a.shape[1])), 0.0
    for features, target in zip(a, b.tolist(), strict=True):
        error = features @ x - target
        total += error * error / 2
        g = error * features
        m = MOMENTUM * m + (1 - MOMENTUM) * g
        v += g * g
        x = np.minimum(np.maximum(x - ALPHA * m / np.sqrt(v), -1.0), 1.0)
    return total


class CompiledArrays(Momentum):
    compiled = True


@og.kernel(elementwise=True)
def step(x, g, m, v, h):
    for i in range(len(x)):
        m[i] = MOMENTUM * m[i] + (1 - MOMENTUM) * g[i]
        v[i] += g[i] * g[i]
        h[i] = math.sqrt(v[i])
        x[i] -= ALPHA * m[i] / h[i] if h[i] != 0 else 0.0


class CompiledLoop(Momentum):
    compiled = True

    def update(self, oracle):
        step(self.x, oracle.grad(self.x, self.g), self.m, self.v, self.h)
        self.domain.project_in_place(self.x, self.h)


def rows():
    a, b, adversary = regression(10, PYTHON_ROUNDS)
    for name, agent, loop in (
        ("OGD", Descent, descent_loop),
        ("MAdaGrad", Momentum, momentum_loop),
    ):
        sides = timed(partial(total_loss, adversary, agent()), partial(loop, a, b))
        check_same(sides[0].result, sides[1].result)
        ours, theirs = (side.per(PYTHON_ROUNDS) for side in sides)
        cost_row(
            f"Plain Python: {name}, dim 10, a round", ours, "A NumPy loop", theirs, at_most=1.3
        )
    for dim, rounds in ROUNDS.items():
        adversary = regression(dim, rounds)[2]
        agents = CompiledLoop(), CompiledArrays(), og.agents.MAdaGrad(ALPHA, MOMENTUM)
        *users, built_in = timed(*(partial(total_loss, adversary, a) for a in agents), repeats=10)
        for style, user in zip(("a loop", "array expressions"), users, strict=True):
            check_same(user.result, built_in.result)
            work = f"A user's compiled MAdaGrad, {style}, dim {dim}, a round"
            cost_row(work, user.per(rounds), "The built-in one", built_in.per(rounds), at_most=1.1)
