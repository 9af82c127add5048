"""Plays what the journal does not hold already, in tasks that keep all the workers busy."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from onlinegym.adversaries.base import is_oblivious
from onlinegym.experiments.contest import Contest
from onlinegym.experiments.fingerprint import fingerprint, rules_of
from onlinegym.experiments.journal import Journal
from onlinegym.experiments.play import Advance, Outcome, Task
from onlinegym.game import Agent

Finish = Callable[[int, list[Outcome]], None]  # told a task's place in the list, and its outcomes
MOST_TOGETHER = 64
NUMBERS_TOGETHER = 2**22  # agents times the dimension


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def play(self, tasks: Sequence[Task], advance: Advance, finish: Finish) -> None: ...


class Heat(NamedTuple):
    """An agent on all of a contest's seeds. If it `repeats`, the first stands for the others."""

    contest: Contest
    name: str
    agent: Agent
    repeats: bool = False


class Runner:
    """Attributes:
    played: How many runs were played.
    reused: How many were found in the journal instead.
    """

    def __init__(self, workers: Workers, journal: Journal | None, advance: Advance) -> None:
        self._workers, self._journal, self._advance = workers, journal, advance
        self.played = self.reused = 0
        self._of_contest = functools.cache(lambda c: fingerprint(c.adversary) + rules_of(c))

    def play(self, heats: Sequence[Heat]) -> list[list[Outcome]]:
        """Each heat's outcomes, seed by seed."""
        journal, done = self._journal, dict[tuple[int, int], Outcome]()
        stems = [self._of_contest(h.contest) + fingerprint(h.agent) for h in heats if journal]
        wanted: dict[tuple[Contest, int], list[int]] = defaultdict(list)
        for k, (contest, _, _, repeats) in enumerate(heats):
            for seed in contest.seeds:
                if repeats and seed != contest.seeds[0]:
                    self._advance(contest.adversary.horizon)
                elif journal and (kept := journal.get(f"{stems[k]}/{seed}")):
                    done[k, seed], self.reused = kept, self.reused + 1
                    self._advance(contest.adversary.horizon)
                else:
                    wanted[contest, seed].append(k)
        shares = list(self._shares(wanted))
        self.played += sum(len(share) for _, _, share in shares)

        def finish(task: int, outcomes: list[Outcome]) -> None:
            _, seed, share = shares[task]
            finished = dict(zip(share, outcomes, strict=True))
            done.update({(k, seed): outcome for k, outcome in finished.items()})
            if journal:  # failures are tried again, as their cause may pass
                journal.add({f"{stems[k]}/{seed}": o for k, o in finished.items() if not o.error})

        tasks = [
            Task(contest, tuple((heats[k].name, heats[k].agent) for k in share), seed)
            for contest, seed, share in shares
        ]
        self._workers.play(tasks, self._advance, finish)
        return [
            [done[k, contest.seeds[0] if repeats else seed] for seed in contest.seeds]
            for k, (contest, _, _, repeats) in enumerate(heats)
        ]

    def _shares(
        self, wanted: dict[tuple[Contest, int], list[int]]
    ) -> Iterator[tuple[Contest, int, list[int]]]:
        """Agents stay together to share a stream, unless workers would idle or memory run out."""
        for (contest, seed), heats in wanted.items():
            adversary = contest.adversary
            most = min(MOST_TOGETHER, NUMBERS_TOGETHER // adversary.domain.dim)
            needed = len(heats) / most if is_oblivious(adversary) else len(heats)
            parts = min(len(heats), math.ceil(max(needed, self._workers.count / len(wanted))))
            yield from ((contest, seed, heats[first::parts]) for first in range(parts))
