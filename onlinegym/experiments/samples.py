"""A table of runs as arrays by seed, for the statistics that compare agents or games."""

from typing import Any

import numpy as np
import pandas as pd

from onlinegym.arguments import Array

BOUND_SUFFIXES = ("_lower", "_upper")


def bracket_of(table: pd.DataFrame, measure: str) -> list[Array]:
    """The value, lower bound and upper bound. An exact measure need not store its bounds."""
    names = [measure + suffix for suffix in ("", *BOUND_SUFFIXES)]
    return [table[name if name in table else measure].to_numpy(np.float64) for name in names]


class Samples:
    """One adversary's runs, which are listed agent by agent with the same seeds for each.

    Attributes:
        fixed: For each agent, whether its game has no randomness, so that one run says all.
    """

    def __init__(self, runs: pd.DataFrame, manifest: dict[str, Any]) -> None:
        self.runs, self.game = runs, manifest["adversaries"][runs["adversary"].iloc[0]]
        self.agents: list[str] = list(runs["agent"].unique())
        self.seeds: list[int] = runs["seed"].iloc[: len(runs) // len(self.agents)].tolist()
        numbers = self.by_seed(runs[manifest["measures"]].to_numpy(np.float64))
        alike = ((numbers == numbers[0]) | np.isnan(numbers[0])).all(axis=(0, 2))
        self.failed = self.by_seed((runs["status"] != "ok").to_numpy()).sum(axis=0)
        # Users' adversaries need not declare that they are deterministic, so seeds are compared.
        seen = (
            alike
            if len(self.seeds) > 1
            else [
                self.game["deterministic"] and not manifest["agents"][name].get("random")
                for name in self.agents
            ]
        )
        self.fixed = (self.failed == 0) & seen

    def by_seed(self, column: Any) -> Any:
        """With a row for each seed and a column for each agent."""
        return column.reshape(len(self.agents), len(self.seeds), *column.shape[1:]).swapaxes(0, 1)

    def bracket(self, measure: str) -> Array:
        """The value and its two bounds, each by seed and agent."""
        return np.array([self.by_seed(column) for column in bracket_of(self.runs, measure)])

    def independent(self, agent: int) -> slice:
        """The seeds that count."""
        return slice(1 if self.fixed[agent] else None)
