"""Ways to fill a horizon with few different losses, which leave an optimiser few numbers to set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinegym.arguments import Array


class Plan(NamedTuple):
    """A sequence in genes: one for its scale, a row for each loss, and each round's row."""

    scale: float
    rows: Array
    order: NDArray[np.intp]


class Phases(NamedTuple):
    """Each phase repeats its own pattern, of `pieces` losses that are each held for some rounds."""

    phases: int
    pieces: int
    horizon: int
    width: int  # genes for each loss

    def random(self, rng: np.random.Generator) -> Array:
        losses = self.phases * self.pieces
        genes = rng.standard_normal(losses * (self.width + 1) + self.phases)
        genes[0] = rng.uniform(-2, 2)
        return genes

    def plan(self, genes: Array) -> Plan:
        table = genes[self.phases :].reshape(-1, self.width + 1)
        holds = np.rint(self.horizon ** np.clip(table[:, 0] / 2, 0, 1)).astype(np.intp)
        weights = np.exp(2 * np.clip([0.0, *genes[1 : self.phases]], -6, 6))
        ends = np.rint(np.cumsum(weights) / weights.sum() * self.horizon).astype(np.intp)
        rows, order = np.arange(len(table)).reshape(self.phases, -1), np.empty(ends[-1], np.intp)
        for own, start, end in zip(rows, [0, *ends], ends, strict=False):
            pattern = np.repeat(own, holds[own])
            order[start:end] = pattern[np.arange(end - start) % len(pattern)]
        return Plan(genes[0], table[:, 1:], order)


class EveryRound(NamedTuple):
    """Each round has a loss of its own."""

    horizon: int
    width: int

    def random(self, rng: np.random.Generator) -> Array:
        return rng.standard_normal(1 + self.horizon * self.width)

    def plan(self, genes: Array) -> Plan:
        return Plan(genes[0], genes[1:].reshape(-1, self.width), np.arange(self.horizon))

    def genes_of(self, plan: Plan) -> Array:
        return np.append(plan.scale, plan.rows[plan.order])


Layout = Phases | EveryRound
