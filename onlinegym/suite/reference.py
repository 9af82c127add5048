"""The suite's yardstick: constant-step OGD, tuned in hindsight for each task."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from onlinegym.agents import OGD
from onlinegym.api import compare
from onlinegym.arguments import Array
from onlinegym.errors import RunError
from onlinegym.suite.tasks import SEEDS, Task

COARSE = 2.0  # the first grid's spacing, in octaves
FINE = 0.125  # the last one's
MOST_OCTAVES = 60
# The base-2 logarithms of the steps that `tune` finds. They are part of the version.
OCTAVES = {
    "still-regression": -6.25,
    "still-classification": -4.5,
    "switching-regression": -4.75,
    "switching-experts": -4.875,
    "walking-regression": -5.375,
    "rotating-classification": -3.0,
    "rare-coordinates": -2.375,
    "rare-words": -3.625,
    "uneven-features": -2.875,
    "correlated-features": -2.5,
    "tiny-losses": 22.75,
    "growing-losses": -22.875,
    "loud-noise": -8.25,
    "outliers": -7.125,
    "noisy-bowl": -6.0,
    "circling-bowl": -3.25,
    "wide-regression": -9.0,
    "wide-classification": -6.875,
    "evader": 0.125,
    "examiner": 0.25,
    "rain": -4.875,
    "temperature": -6.625,
    "carbon": -7.125,
}


class Reference(NamedTuple):
    step_size: float
    regrets: Array  # on each of the suite's seeds


def regrets_at(task: Task, octaves: Iterable[float], workers: int | None) -> dict[float, Array]:
    """OGD's regret on each of the suite's seeds, at each step 2^octave."""
    agents = {str(octave): OGD(2.0**octave, "constant") for octave in octaves}
    runs = compare(task.adversary, agents, SEEDS, None, workers, [task.measure], None, False).runs
    return {float(name): own.to_numpy() for name, own in runs.groupby("agent")[task.measure]}


def reference(task: Task, workers: int | None = None) -> Reference:
    octave = OCTAVES[task.name]
    return Reference(2.0**octave, regrets_at(task, [octave], workers)[octave])


def tune(task: Task, workers: int | None = None) -> Reference:
    """The best step on a grid that widens until its best is inside, and is then refined there."""
    adversary = task.adversary
    steepest = adversary.constants.gradient_bound or 1.0
    cautious = round(math.log2(adversary.domain.diameter / steepest / math.sqrt(adversary.horizon)))
    regrets = regrets_at(task, [cautious + COARSE * k for k in range(1, 5)], workers)
    spacing = COARSE
    while spacing >= FINE:
        best = min(regrets, key=lambda octave: regrets[octave].mean())
        if abs(best - cautious) > MOST_OCTAVES:
            raise RunError(f"OGD has no best step on {task.name}.")
        if untried := sorted({best - spacing, best + spacing} - regrets.keys()):
            regrets |= regrets_at(task, untried, workers)
        else:
            spacing /= 2
    return Reference(2.0**best, regrets[best])
