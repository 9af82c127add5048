"""Exponential weights for experts that take turns at being the best."""

import math

import numpy as np

from onlinegym import Compilable
from onlinegym.arguments import Array

from .combiners import normalise


class SharedWeights(Compilable):
    """Herbster and Warmuth's fixed share. Set `losses` and `weigh`; use the weights; `share`.

    `newcomers[k]` is then the part of weight k that came from sharing.
    """

    compiled = True

    def __init__(self, first: Array, prior: Array, rate: float) -> None:
        self.weights, self.prior, self.rate = first / np.sum(first), prior / np.sum(prior), rate
        self.losses, self.newcomers = np.zeros((2, len(prior)))

    def weigh(self) -> None:
        """weights ~ weights exp(-losses)"""
        least = np.min(self.losses)
        for k in range(len(self.weights)):
            self.weights[k] *= math.exp(least - self.losses[k])
        normalise(self.weights)

    def share(self) -> None:
        """weights <- (1 - rate) weights + rate prior"""
        for k in range(len(self.weights)):
            self.weights[k] += self.rate * (self.prior[k] - self.weights[k])
            self.newcomers[k] = self.rate * self.prior[k] / self.weights[k]
