"""The suite's reacting adversaries.

Both set noiseless regressions on a feasible model, so each round's least loss is zero and no agent
can drive its regret below zero by leading them on.
"""

import math

import numpy as np

from onlinegym.adversaries import Adversary
from onlinegym.arguments import Array
from onlinegym.domains import Ball
from onlinegym.losses import Squared
from onlinegym.suite.streams import regression_constants


class _Opponent(Adversary):
    def __init__(self, domain: Ball, horizon: int) -> None:
        super().__init__(domain, horizon, regression_constants(1.0, domain.diameter))
        self._model = domain.center

    def _directions(self, rng: np.random.Generator, count: int) -> Array:
        normal = rng.standard_normal((count, self.domain.dim))
        return normal / np.sqrt((normal * normal).sum(axis=1, keepdims=True))

    def _question(self, a: Array) -> Squared:
        return Squared(a, a @ self._model)


class Evader(_Opponent):
    """The model flees from the agent's last action by `stride` a round, swerving as far at random.

    Features are random unit vectors.
    """

    def __init__(self, domain: Ball, horizon: int, stride: float) -> None:
        super().__init__(domain, horizon)
        self._stride = stride

    def loss(self, t: int, last_action: Array | None, rng: np.random.Generator) -> Squared:
        swerve, a = self._directions(rng, 2)
        if last_action is None:
            self._model = self.domain.sample(rng, 1)[0]
        else:
            away = self._model - last_action
            move = swerve + away / (math.sqrt(away @ away) or 1.0)
            self._model = self.domain.project(self._model + self._stride * move)
        return self._question(a)


class Examiner(_Opponent):
    """Of `choices` random unit vectors, asks about the one on which the last action errs most.

    The model is drawn afresh every `period` rounds.
    """

    def __init__(self, domain: Ball, horizon: int, choices: int, period: int) -> None:
        super().__init__(domain, horizon)
        self._choices, self._period = choices, period

    def loss(self, t: int, last_action: Array | None, rng: np.random.Generator) -> Squared:
        if t % self._period == 0:
            self._model = self.domain.sample(rng, 1)[0]
        error = self._model - (self.domain.center if last_action is None else last_action)
        candidates = self._directions(rng, self._choices)
        return self._question(candidates[np.argmax(np.abs(candidates @ error))])
