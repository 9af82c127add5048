"""Estimates of a moving optimum, which can be corrected when the curvature's estimate changes."""

import numpy as np

from onlinegym import Compilable
from onlinegym.arguments import Array

FRICTION = 0.25  # a velocity's decay, as a share of its momentum
PROBE = 0.1  # the share of a pull by which the projection is differentiated


class Trackers(Compilable):
    """A point for each momentum. Each is an average of played points, plus a pull.

    `pulls[k]` is the part of `points[k]` that is owed to gradients, and so is inversely
    proportional to the curvature that they were divided by. Between `lift` and `land` it holds a
    second point instead, and both are to be projected: what the boundary absorbs leaves the pull.
    """

    compiled = True

    def __init__(self, start: Array, momenta: Array) -> None:
        self.points, self.momenta = np.tile(start, (len(momenta), 1)), momenta
        self.pulls, self.velocities = np.zeros((2, *self.points.shape))

    def along(self, k: int, n: Array, x: Array) -> tuple[float, float]:
        """n.(point - x) and n.pull"""
        offset = pull = 0.0
        for i in range(len(n)):
            offset += n[i] * (self.points[k, i] - x[i])
            pull += n[i] * self.pulls[k, i]
        return offset, pull

    def move(self, k: int, gain: Array, error: float, pull_error: float) -> None:
        """point <- point - error gain + velocity, where the velocity gathers such steps."""
        for i in range(len(gain)):
            self.points[k, i] -= error * gain[i]
            self.pulls[k, i] -= pull_error * gain[i]
        momentum, velocity = self.momenta[k], self.velocities[k]
        if momentum:
            for i in range(len(gain)):
                velocity[i] -= momentum * (FRICTION * velocity[i] + error * gain[i])
                self.points[k, i] += velocity[i]

    def draw_in(self, k: int, share: float, n: Array, x: Array, offset: float, pull: float) -> None:
        """Remove a share of point - x and of the pull, except their parts `along` n."""
        for i in range(len(n)):
            self.points[k, i] -= share * (self.points[k, i] - x[i] - offset * n[i])
            self.pulls[k, i] -= share * (self.pulls[k, i] - pull * n[i])

    def lift(self, stretch: float) -> None:
        """Multiply the pulls by `stretch`, and get ready for the projections."""
        points, pulls = self.points.reshape(-1), self.pulls.reshape(-1)
        for i in range(len(points)):
            points[i] += (stretch - 1) * pulls[i]
            pulls[i] = points[i] - PROBE * stretch * pulls[i]

    def land(self) -> None:
        points, pulls = self.points.reshape(-1), self.pulls.reshape(-1)
        for i in range(len(points)):
            pulls[i] = (points[i] - pulls[i]) * (1 / PROBE)

    def rejoin(self, k: int, share: float, x: Array) -> None:
        """Mix in a fresh tracker that rests at x."""
        for i in range(len(x)):
            self.points[k, i] += share * (x[i] - self.points[k, i])
            self.pulls[k, i] *= 1 - share
        if self.momenta[k]:
            for i in range(len(x)):
                self.velocities[k, i] *= 1 - share
