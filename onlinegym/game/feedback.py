"""The referee of a game with noisy, bandit or delayed feedback, or with hints."""

import numpy as np

from onlinegym.adversaries import Adversary, Feedback
from onlinegym.arguments import Array, count
from onlinegym.compiler import kernel
from onlinegym.compiler.vectors import copy_into
from onlinegym.domains import GameDomain
from onlinegym.game.referee import Breach, Referee
from onlinegym.seeding import sibling

MAX_DELAYED_NUMBERS = 10**8


class FeedbackReferee(Referee):
    compiled = True

    def __init__(
        self,
        domain: GameDomain,
        budget: int,
        player: str,
        feedback: Feedback,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(domain, budget, player)
        self._noise, self._bandit = feedback.noise, feedback.bandit
        self._hinting, self._hint_noise = (
            feedback.hint_noise is not None,
            feedback.hint_noise or 0.0,
        )
        # Apart, so that all agents get the same hint noise however many queries they make.
        self._answer_rng, self._hint_rng = rng.spawn(2)
        shape = (feedback.delay, budget, domain.dim + 1)  # a gradient, then a value
        count(
            "delay times queries times dim",
            feedback.delay * budget * domain.dim,
            0,
            MAX_DELAYED_NUMBERS,
        )
        self._in_transit, self._last_action = np.zeros(shape), domain.center
        self._arrived = np.zeros(shape[1:] if feedback.delay else (0, 0))
        self._hint, self._hinted = np.zeros(domain.dim), -1

    def _played(self, x: Array) -> None:
        copy_into(self._last_action, x)
        if len(self._in_transit):  # take delivery of the oldest round's answers, to reuse its slot
            slot = self._in_transit[self.rounds_played % len(self._in_transit)]
            for query in range(len(slot)):
                copy_into(self._arrived[query], slot[query])
                slot[query, :] = 0.0

    def _allow(self, played: bool, gradient: bool) -> None:
        if self._bandit and gradient:
            raise Breach("asked for a gradient, but bandit feedback gives only values")
        if self._bandit and self._spent == 0 and not played:
            raise Breach("made its first query away from the played point, under bandit feedback")

    def _deliver(self, answer: float, place: int) -> float:
        if self._noise:
            answer += self._noise * self._answer_rng.standard_normal()
        if len(self._in_transit):
            slot = self._in_transit[self.rounds_played % len(self._in_transit), self._spent - 1]
            answer, slot[place] = self._arrived[self._spent - 1, place], answer
        return answer

    def _deliver_gradient(self, out: Array) -> None:
        for i in range(len(out)):
            out[i] = self._deliver(out[i], i)

    def _deliver_value(self, value: float) -> float:
        return self._deliver(value, self._domain.dim)

    def gives_hints(self) -> bool:
        return self._hinting

    @kernel
    def _draw_hint(self) -> None:
        if self._hinted != self.rounds_played:  # asking again would average the noise away
            self._hinted = self.rounds_played
            self._losses.grad_at(self._row + 1, self._last_action, self._hint)
            for i in range(len(self._hint)):
                self._hint[i] += self._hint_noise * self._hint_rng.standard_normal()

    def hint(self) -> Array:
        self._draw_hint()
        return self._hint.copy()


def referee_for(
    adversary: Adversary, budget: int, player: str, rng: np.random.Generator
) -> Referee:
    """`rng` is any generator of the game's seed. It is not drawn from."""
    feedback = adversary.feedback
    if feedback.truthful and not feedback.bandit and feedback.hint_noise is None:
        return Referee(adversary.domain, budget, player)
    return FeedbackReferee(adversary.domain, budget, player, feedback, sibling(rng, "noise"))
