"""Checks that users' code plays in another process as it does in this one.

It may not: libraries' global settings, and modules that it imports in play, start afresh there.
"""

import math

import numpy as np

from onlinegym.arguments import Array
from onlinegym.compiler import opts_in
from onlinegym.described import is_built_in
from onlinegym.errors import OnlineGymError
from onlinegym.experiments.contest import Contest
from onlinegym.experiments.play import Task, opening

Openings = dict[str, Array]  # by agent's name
AGREEMENT = 1e-10  # beyond processors' differences, and far below float32's rounding


def openings(task: Task, names: list[str]) -> Openings:
    agents, found = dict(task.agents), {}
    for name in names:
        try:
            actions, values = opening(task.contest, agents[name], task.seed, interpret=True)
            found[name] = np.column_stack([actions, values])
        except OnlineGymError:
            found[name] = np.full((1, 1), math.nan)
    return found


class Witness:
    def __init__(self) -> None:
        self._agreed: set[tuple[Contest, str]] = set()

    def doubted(self, task: Task) -> list[str]:
        """The agents whose openings a worker should send with this task's outcomes."""
        contest = task.contest
        ours = contest.compiled and is_built_in(type(contest.adversary))
        return [
            name
            for name, agent in dict(task.agents).items()
            if not (ours and is_built_in(type(agent)) and opts_in(agent))
            and (contest, name) not in self._agreed
        ]

    def dissenter(self, task: Task, theirs: Openings) -> str | None:
        """An agent whose game began otherwise than it does here. Call it between games."""
        for name, ours in openings(task, [n for n in self.doubted(task) if n in theirs]).items():
            margin = AGREEMENT * np.nan_to_num(np.abs(ours)).max(axis=0)
            if not np.isclose(theirs[name], ours, 0, margin, equal_nan=True).all():
                return name
            if not np.isnan(ours).any():
                self._agreed.add((task.contest, name))
        return None
