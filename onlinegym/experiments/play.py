"""The unit of work: some agents against one seed of one adversary, whose stream they share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from onlinegym.adversaries import Replay
from onlinegym.adversaries.base import is_oblivious
from onlinegym.arguments import Array
from onlinegym.errors import InputError, RunError, describe
from onlinegym.experiments.contest import Contest
from onlinegym.game import Agent
from onlinegym.game.dealer import fresh_copy
from onlinegym.game.engine import Match
from onlinegym.game.moves import Moves
from onlinegym.measures.binding import binding_note
from onlinegym.measures.facts import hindsight_of
from onlinegym.measures.guarantees import Verdict
from onlinegym.measures.ledger import Ledger
from onlinegym.measures.players import Player, guarantees_of, live, revisited
from onlinegym.measures.scoring import Score, score
from onlinegym.seeding import generator

Advance = Callable[[int], None]  # told how many more rounds have been played
OPENING_ROUNDS = 30


class Task(NamedTuple):
    contest: Contest
    agents: tuple[tuple[str, Agent], ...]
    seed: int

    @property
    def rounds(self) -> int:
        return len(self.agents) * self.contest.adversary.horizon


@dataclass
class Outcome:
    """One run: its curves and verdicts, or the error that ended it."""

    curves: dict[str, Array] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)
    queries: float = math.nan
    seconds: float = math.nan
    compiled: bool = False
    notes: list[str] = field(default_factory=list)
    error: str = ""
    failed_round: int | None = None

    def end(self, measure: str) -> list[float]:
        """The final value, and its two bounds."""
        return self.curves[measure][:, -1].tolist() if measure in self.curves else [math.nan] * 3


def opening(contest: Contest, agent: Agent, seed: int, interpret: bool) -> Moves:
    """The first rounds of a game."""
    ledger, rng = contest.ledger(seed), generator(seed, "agent")
    dealer, played = ledger.history.dealer, 0
    facts = hindsight_of(contest.ledger(seed))
    match = Match(fresh_copy(agent), dealer.adversary, rng, contest.queries, "", facts)
    moves = Moves.blank(min(OPENING_ROUNDS, ledger.history.horizon), ledger.history.domain.dim)
    while left := len(moves.values) - played:
        losses = dealer.deal(moves.actions[played - 1] if played else None)[:left]
        match.play(losses, moves.during(played, len(losses)), interpret or not dealer.oblivious)
        played += len(losses)
    return moves


def _measure(
    contest: Contest, ledger: Ledger, players: list[Player], advance: Advance
) -> list[Score | RunError]:
    try:
        return score(ledger, players, contest.measures, contest.withheld, advance)
    except RunError as failure:
        return [failure] * len(players)
    except Exception as error:  # a custom loss or domain can fail where no agent went
        return [RunError(f"Measuring the losses failed: {describe(error)}")] * len(players)


def _notes(task: Task, ledger: Ledger) -> list[str]:
    contest = task.contest
    stored = isinstance(contest.adversary, Replay) and contest.compiled
    wanted = (
        stored and "static_regret" in [d.name for d in contest.measures] and not contest.practice
    )
    return [note] if wanted and (note := binding_note(ledger)) else []


def play(task: Task, advance: Advance = lambda rounds: None) -> list[Outcome]:
    contest, agents, seed = task
    adversary, shared = contest.adversary, contest.ledger(seed)

    def enter(name: str, agent: Agent) -> Match:
        copy, rng = fresh_copy(agent), generator(seed, "agent")
        return Match(copy, adversary, rng, contest.queries, name, hindsight_of(shared))

    results: dict[int, Score | RunError] = {}
    matches, together = {}, {}
    for k, entrant in enumerate(agents):
        try:
            matches[k], rematch = enter(*entrant), partial(enter, *entrant)
            guarantees = guarantees_of(matches[k]) if contest.checks_guarantees else []
            if is_oblivious(adversary):
                together[k] = live(matches[k], rematch, guarantees)
            else:
                own = contest.ledger(seed)
                moves = matches[k].play_out(own.history.dealer)
                player = revisited(moves, rematch, guarantees, oblivious=False)
                (results[k],) = _measure(contest, own, [player], advance)
        except RunError as failure:
            results[k] = failure
        except InputError as refusal:  # hindsight may suit one seed and not another
            results[k] = RunError(str(refusal))
    if together:
        scores = _measure(contest, shared, list(together.values()), advance)
        results |= zip(together, scores, strict=True)
    notes = _notes(task, shared) if any(isinstance(r, Score) for r in results.values()) else []
    shared.history.release()

    def outcome(k: int) -> Outcome:
        if isinstance(result := results[k], RunError):
            return Outcome(error=str(result), failed_round=result.round)
        queries = matches[k].referee.queries_made / adversary.horizon
        return Outcome(*result, queries, matches[k].seconds, matches[k].compiled, notes)

    return [outcome(k) for k in range(len(agents))]
