"""Plays runs that differ only in their numbers, such as step sizes, side by side in lanes.

It changes no result. If a pack meets any trouble, its matches are as they were, and go on alone.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from onlinegym.compiler import SHORT, CompileError, thread_clock
from onlinegym.compiler.bundles import bundle, by_lane, empty_lanes, likeness, unbundle
from onlinegym.compiler.lanes import WIDTH, Divergence, LaneValues
from onlinegym.game.engine import Match, play_block
from onlinegym.game.moves import Moves
from onlinegym.game.referee import Breach, Referee
from onlinegym.losses import Loss

FEWEST_MATCHES, FEWEST_ROUNDS = 3, 2000  # with fewer, a pack costs more than it saves


class Pack:
    """Up to WIDTH matches of one game, whose agents are of one likeness."""

    def __init__(self, matches: Sequence[Match]) -> None:
        self.matches, self._agents = matches, [match.agent for match in matches]
        problem = matches[0].problem
        self._dim, self._agent = problem.domain.dim, bundle(self._agents)
        self._referee = Referee(problem.domain, problem.queries, "")
        self._referee._suspect = empty_lanes(self._dim)
        vars(self._referee)["_margin"] = LaneValues([0.0] * WIDTH)

    def play(self, losses: Loss, keep_actions: bool) -> list[Moves] | None:
        """Each match's next moves. After None, the pack is of no more use."""
        if not likeness(losses):
            return None
        rounds, referee = len(losses), self._referee
        moves = Moves(empty_lanes(rounds if keep_actions else 1, self._dim), empty_lanes(rounds))
        referee.load(losses, moves, empty_lanes(0, 0, 0))
        try:
            if not referee.rounds_played:  # untimed, as a first call has its code to find
                play_block(self._agent, referee, 0)
            began = thread_clock()
            play_block(self._agent, referee, rounds)
        except (Breach, Divergence, CompileError):
            return None
        share = (thread_clock() - began) / len(self.matches)
        unbundle(self._agent, self._agents)
        for match in self.matches:
            match.seconds += share
            match.referee.rounds_played = referee.rounds_played
            match.referee.queries_made = referee.queries_made
        values = np.ascontiguousarray(by_lane(moves.values)[: len(self.matches)])
        return list(map(Moves, by_lane(moves.actions), values))


def form_packs(matches: Iterable[Match]) -> list[Pack]:
    """Of one game's matches, before their first round. Some may be left over."""
    kinds: dict[Hashable, list[Match]] = defaultdict(list)
    for match in matches:
        problem = match.problem
        suits = problem.domain.dim <= SHORT and problem.horizon >= FEWEST_ROUNDS
        if suits and type(match.referee) is Referee and (kind := likeness(match.agent)):
            kinds[kind, problem.queries].append(match)
    return [
        Pack(alike[first : first + WIDTH])
        for alike in kinds.values()
        for first in range(0, len(alike) - FEWEST_MATCHES + 1, WIDTH)
    ]
