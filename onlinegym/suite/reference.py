"""The suite's yardstick: constant-step OGD, tuned in hindsight for each task."""

import functools
import math
from collections.abc import Iterable

from onlinegym.adversaries.base import is_deterministic
from onlinegym.agents import OGD
from onlinegym.api import compare
from onlinegym.errors import RunError
from onlinegym.suite.tasks import SEEDS, Task

COARSE = 2.0  # the first grid's spacing, in octaves
FINE = 0.125  # the last one's
MOST_OCTAVES = 60


def mean_regrets(task: Task, octaves: Iterable[float], workers: int | None) -> dict[float, float]:
    """OGD's mean regret over the suite's seeds, at each step 2^octave."""
    agents = {str(octave): OGD(2.0**octave, "constant") for octave in octaves}
    seeds = SEEDS[:1] if is_deterministic(task.adversary) else SEEDS
    result = compare(
        task.adversary, agents, seeds, workers=workers, measures=[task.measure], progress=False
    )
    means = result.runs.groupby("agent")[task.measure].mean()
    return {float(name): float(mean) for name, mean in means.items()}


@functools.cache
def tuned_step(task: Task, workers: int | None = None) -> float:
    """The best step on a grid that widens until its best is inside, and is then refined there."""
    adversary = task.adversary
    steepest = adversary.constants.gradient_bound or 1.0
    cautious = round(math.log2(adversary.domain.diameter / steepest / math.sqrt(adversary.horizon)))
    regrets = mean_regrets(task, [cautious + COARSE * k for k in range(5)], workers)
    spacing = COARSE
    while spacing >= FINE:
        best = min(regrets, key=regrets.__getitem__)
        if abs(best - cautious) > MOST_OCTAVES:
            raise RunError(f"OGD has no best step on {task.name}.")
        if untried := sorted({best - spacing, best + spacing} - regrets.keys()):
            regrets |= mean_regrets(task, untried, workers)
        else:
            spacing /= 2
    return 2.0**best
