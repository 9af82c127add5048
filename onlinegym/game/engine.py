"""Plays an agent. The loop is compiled when the agent, the losses and the domain all are."""

from typing import Any

import numpy as np

from onlinegym.adversaries.base import Adversary
from onlinegym.arguments import Array, choice, count
from onlinegym.compiler import (
    CompileError,
    aligned_empty,
    is_compilable,
    kernel,
    thread_clock,
    wall_clock,
)
from onlinegym.described import check_unchanged, is_built_in
from onlinegym.errors import InputError, RuleError, RunError, describe
from onlinegym.game.agent import MAX_QUERIES, NEEDS, Agent, Problem
from onlinegym.game.dealer import Dealer
from onlinegym.game.feedback import referee_for
from onlinegym.game.moves import Moves
from onlinegym.game.referee import Breach, Referee, commit_action
from onlinegym.losses import Loss


def _play_rounds(agent: Agent, referee: Referee, rounds: int) -> None:
    hinted = referee.gives_hints()
    for _ in range(rounds):
        if hinted:
            agent.take_hint(referee.hint())
        commit_action(referee, agent.act())
        agent.update(referee.oracle())
        referee.end_round()


play_block = kernel(long=True)(_play_rounds)


def valid_agent(agent: Any) -> Agent:
    if isinstance(agent, type) and issubclass(agent, Agent):
        raise InputError(f"{agent.__name__} is a class; pass an instance, {agent.__name__}().")
    if not isinstance(agent, Agent):
        raise InputError(f"{agent!r} is not an agent: make an instance of an og.Agent.")
    check_unchanged(agent)
    return agent


def _budget(queries: int) -> int:
    return count("queries", queries, least=0, most=MAX_QUERIES)


def problem_for(adversary: Adversary, queries: int, hindsight: Any = None) -> Problem:
    domain, horizon = adversary.domain, adversary.horizon
    return Problem(domain, horizon, _budget(queries), adversary, hindsight)


class Match:
    """One agent's game, from `reset` onwards.

    Attributes:
        seconds: Time spent playing, without compilation, the making of losses or measures.
        compiled: Whether every round so far ran in the compiled loop.
    """

    def __init__(
        self,
        agent: Agent,
        adversary: Adversary,
        rng: np.random.Generator,
        queries: int | None,
        name: str,
        hindsight: Any = None,
    ) -> None:
        self.agent, self.name = agent, name
        self.seconds, self.compiled = 0.0, True
        self.problem = problem_for(adversary, queries or 0, hindsight if agent.hindsight else None)
        if obstacle := adversary.feedback.obstacle(choice("needs", agent.needs, NEEDS)):
            raise InputError(f"{name} cannot play this game: {obstacle}.")
        try:
            if queries is None:
                self.problem.queries = _budget(agent.queries_for(self.problem))
            self.referee = referee_for(adversary, self.problem.queries, name, rng)
            self.referee.shows_losses = agent.needs == "loss"
            self.referee.values_only = agent.needs == "value"
            agent.reset(self.problem, rng)
        except Exception as error:
            if isinstance(error, InputError) and is_built_in(type(agent)):
                raise InputError(f"{name}: {error}") from error  # it cannot play this game
            raise RunError(f"{name} failed in reset: {describe(error)}") from error
        agent._forget_type()

    def play(
        self, losses: Loss, moves: Moves, interpret: bool = False, answers: Array | None = None
    ) -> Moves:
        """Play the next rounds, and write what happened into `moves`."""
        self.referee.load(losses, moves, answers)
        compiled = not interpret and is_compilable(self.agent) and is_compilable(self.referee)
        if compiled and not self.compiled:  # Python code may have changed an attribute's type
            self.agent._forget_type()
        self.compiled &= compiled
        # Python code may work on other threads or on a GPU.
        loop, clock = (play_block, thread_clock) if compiled else (_play_rounds, wall_clock)
        try:
            if compiled and not self.seconds:  # untimed, as a first call has its code to find
                loop(self.agent, self.referee, 0)
            began = clock()
            loop(self.agent, self.referee, len(losses))
            self.seconds += clock() - began
        except Breach as breach:
            raise self.referee.explain(breach) from None
        except RuleError:
            raise
        except Exception as error:
            if compiled and isinstance(error, CompileError):
                raise RunError(
                    f"{self.name} cannot be compiled; without `compiled = True` it runs as plain "
                    f"Python. Numba reports:\n{error}"
                ) from None
            round = self.referee.current_round()
            message = f"In round {round}, {self.name} failed: {describe(error)}"
            raise RunError(message, round) from error
        return moves

    def play_out(self, dealer: Dealer, keep_actions: bool = True) -> Moves:
        """Play the whole game. Without `keep_actions`, the actions returned are empty."""
        horizon, dim = self.problem.horizon, self.problem.domain.dim
        actions, values = np.empty((horizon if keep_actions else 0, dim)), np.empty(horizon)
        played, last_action = 0, None
        while played < horizon:
            losses = dealer.deal(last_action)
            rounds = slice(played, played + len(losses))
            record = actions[rounds] if keep_actions else aligned_empty(1, dim)
            # One round at a time, compiling the loop would cost more than it saves.
            self.play(losses, Moves(record, values[rounds]), interpret=not dealer.oblivious)
            played, last_action = rounds.stop, record[-1]
        return Moves(actions, values)
