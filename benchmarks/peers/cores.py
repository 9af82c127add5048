"""A comparison on two cores against the same on one."""

from functools import partial

from table import check_same, speed_row, timed

import onlinegym as og
from onlinegym.adversaries import DriftingLeastSquares
from onlinegym.agents import OAGD, OGD, MAdaGrad, MMAdaGrad


def regrets(adversary, measures, workers):
    agents = [OGD(), MAdaGrad(), MMAdaGrad(), OAGD()]
    result = og.compare(adversary, agents, 8, workers=workers, measures=measures, progress=False)
    return result.runs["dynamic_regret"].to_numpy()


def rows():
    for label, measures in (("dynamic regret", ["dynamic_regret"]), ("default measures", None)):
        for dim, horizon in ((10, 100_000), (100, 20_000)):
            work = partial(regrets, DriftingLeastSquares(dim, horizon), measures)
            two, one = timed(partial(work, 2), partial(work, 1))
            check_same(two.result, one.result, 0)
            name = f"Two cores: 4 agents, 8 seeds, dim {dim}, {horizon:,} rounds, {label}"
            speed_row(name, two, "One core", one, at_least=1.7)
