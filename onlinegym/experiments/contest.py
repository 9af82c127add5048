"""One adversary, and how it is played and measured."""

import contextlib
import functools
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from onlinegym.adversaries import Adversary, ObliviousAdversary, Replay
from onlinegym.adversaries.base import is_oblivious
from onlinegym.compiler import is_compilable
from onlinegym.described import is_built_in
from onlinegym.game.dealer import Dealer
from onlinegym.measures.history import History
from onlinegym.measures.ledger import Definition, Ledger
from onlinegym.measures.tally import Rounds, curve_rounds


@dataclass(frozen=True, eq=False)
class Contest:
    """Attributes:
    withheld: Costly measures that guarantees may not set off.
    varied: The settings in which it differs from the other adversaries of its `family`.
    practice: It is played for tuning, which needs no curves.
    """

    name: str
    adversary: Adversary
    seeds: list[int]
    measures: list[Definition]
    withheld: list[str]
    queries: int | None
    checks_guarantees: bool
    family: str = ""
    varied: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    practice: bool = False

    @functools.cached_property
    def curve_rounds(self) -> Rounds:
        horizon = self.adversary.horizon
        return np.array([horizon]) if self.practice else curve_rounds(horizon)

    @functools.cached_property
    def compiled(self) -> bool:
        """Whether compiled agents play it without the interpreter."""
        adversary = self.adversary
        if not (is_oblivious(adversary) and is_compilable(adversary.domain)):
            return False
        if isinstance(adversary, Replay) or not is_built_in(type(adversary)):
            with contextlib.suppress(Exception):  # a broken adversary is reported when it is played
                copy = cast(ObliviousAdversary, Dealer(adversary, 0).adversary)
                return is_compilable(next(copy.stream()).losses)
        return True

    def ledger(self, seed: int) -> Ledger:
        revisited = self.checks_guarantees or any(d.comparator for d in self.measures)
        return Ledger(History(Dealer(self.adversary, seed), revisited), self.curve_rounds)
