"""The rules of the game, for compiled agents, Python agents and Gymnasium alike."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlinegym.arguments import Array, is_float_vector
from onlinegym.compiler import Compilable, kernel, python_only, summing, undispatched, when_compiled
from onlinegym.compiler.objects import source_of
from onlinegym.compiler.vectors import copy_into, equal
from onlinegym.domains import GameDomain
from onlinegym.errors import RuleError
from onlinegym.game.moves import Moves
from onlinegym.losses import Loss
from onlinegym.losses.base import row

NO_ANSWERS = np.empty((0, 0, 0))


class Breach(Exception):
    """What was done wrong. Compiled code can raise only fixed text, which `explain` completes."""


def _as_given(x: Any) -> Array:
    return x


@when_compiled(_as_given)
def as_point(x: Any) -> Array:
    """Whatever a Python agent handed over, as the one kind of array that the kernels take."""
    if is_float_vector(x):
        return x.copy()
    try:
        point = np.asarray(x)
    except ValueError:
        point = np.empty((), dtype=object)
    if point.dtype.kind not in "fiub":
        raise Breach(f"gave a {type(x).__name__} that is not an array of real numbers")
    if point.ndim != 1:
        raise Breach(f"gave a point of shape {point.shape}, but the domain's are ({{dim}},)")
    return point.astype(np.float64)


def _borrowed_point(x: Any) -> Array:
    """`as_point` without the copy, for a caller that is done with it at once."""
    return x if is_float_vector(x) and x.flags.carray else as_point(x)


def _exact_minimiser(losses: Loss, t: int, domain: GameDomain, previous: Array) -> Array:
    point = np.empty(len(previous))
    losses.minimise_at(t, domain, previous, point)
    return point


@when_compiled(_exact_minimiser)
def _minimiser_of(losses: Loss, t: int, domain: GameDomain, previous: Array) -> Array:
    return losses[t].minimisers(domain, previous).points[0]


@summing
def _in_one_pass(
    x: Array, domain: Any, losses: Loss, t: int, record: Array | None
) -> tuple[bool, float]:
    first = second = margin = 0.0
    for i in range(len(x)):
        strains = domain.strains(i, x[i])
        first, second = first + strains[0], second + strains[1]
        margin += losses.margin_term(t, i, x[i])
        if record is not None:
            record[i] = x[i]
    return domain.bears(first, second), margin


@when_compiled(source_of(_in_one_pass))
def _inspect(
    x: Array, domain: Any, losses: Loss, t: int, record: Array | None
) -> tuple[bool, float]:
    """Whether x is feasible, and its margin. It is copied to `record` on the way."""
    if record is not None:
        record[:] = x
    feasible = domain.admits(x)
    return feasible, losses.margin_at(t, x) if feasible else 0.0


def _commit(referee: "Referee", x: Array) -> float:
    return referee.commit(x)


def _itself(self: "Referee") -> Any:
    return self


class Referee(Compilable):
    """Checks each action and query, and computes every loss.

    Compiled agents question the referee directly, having no way to keep it for a later round.
    """

    compiled = True

    def __init__(self, domain: GameDomain, budget: int, player: str) -> None:
        self._domain, self._budget, self._player = domain, budget, player
        self._suspect = np.zeros(domain.dim)
        self._losses: Loss
        self._actions, self._values = Moves.blank(0, domain.dim)
        self._row, self._spent, self.rounds_played, self.queries_made = -1, 0, 0, 0
        self._answering = self.shows_losses = self.values_only = False
        self._margin = 0.0  # of the point played

    @python_only
    def load(self, losses: Loss, moves: Moves, answers: Array | None = None) -> None:
        """Hold these losses, unseen, for the rounds to come, and record their play in `moves`.

        `answers` takes each round's first gradients, as many as it has room for.
        """
        self._answers = NO_ANSWERS if answers is None else answers
        if type(getattr(self, "_losses", None)) is not type(losses):
            self._forget_type()
        self._losses, (self._actions, self._values) = losses, moves
        self._row, self._answering = -1, False

    def end_round(self) -> None:
        self._answering = False

    def rounds_left(self) -> int:
        """Of the loaded losses."""
        return len(self._values) - self._row - 1

    def current_round(self) -> int:
        """Counted from 1."""
        return self.rounds_played + (0 if self._answering else 1)

    def _checked_margin(self, x: Array, t: int, record: Array | None) -> float:
        """Of an action, which is written to `record`, or else of a query."""
        feasible, margin = _inspect(x, self._domain, self._losses, t, record)
        if not feasible:
            copy_into(self._suspect, x)
            if record is None:
                raise Breach("queried the oracle at {suspect}")
            raise Breach("played {suspect}")
        return margin

    def _check_length(self, x: Array) -> None:
        if len(x) != self._domain.dim:
            raise Breach("gave a point of the wrong length; the domain has dim {dim}")

    @kernel
    def commit(self, x: Array) -> float:
        """Play x against the next of the loaded losses, and return its loss."""
        self._check_length(x)
        t = self._row + 1
        margin = self._checked_margin(x, t, row(self._actions, t))
        value = self._losses.value_given(t, x, margin)
        if not math.isfinite(value):
            raise Breach("played a point where the loss is not finite")
        self._values[t], self._margin = value, margin
        self._row, self._spent, self._answering = t, 0, True
        self.rounds_played += 1
        self._played(x)
        return value

    def _charge(self, x: Array, gradient: bool) -> float:
        """Count a query, and return x's margin. The point played has been checked already."""
        if self._spent >= self._budget:
            raise Breach("made a query past its budget of {budget} a round")
        self._check_length(x)
        played = equal(x, row(self._actions, self._row))
        margin = self._margin if played else self._checked_margin(x, self._row, None)
        self._allow(played, gradient)
        self._spent += 1
        self.queries_made += 1
        return margin

    @kernel
    def _grad_into(self, x: Array, out: Array) -> None:
        if len(out) != self._domain.dim:
            raise Breach("gave an `out` array of the wrong length; the domain has dim {dim}")
        margin = self._charge(x, True)
        if self.values_only:
            raise Breach('asked for a gradient, but declares needs = "value"')
        self._losses.grad_given(self._row, x, margin, out)
        self._deliver_gradient(out)
        if self._spent <= self._answers.shape[1]:
            copy_into(self._answers[self._row, self._spent - 1], out)

    def grad(self, x: Array, out: Array | None = None) -> Array:
        gradient = np.empty_like(self._suspect) if out is None else out
        self._grad_into(x, gradient)
        return gradient

    @kernel
    def value(self, x: Array) -> float:
        return self._deliver_value(self._losses.value_given(self._row, x, self._charge(x, False)))

    def minimiser(self, previous: Array) -> Array:
        if not self.shows_losses:
            raise Breach('asked for a minimiser without declaring needs = "loss"')
        self._check_length(previous)
        self._checked_margin(previous, self._row, None)
        return _minimiser_of(self._losses, self._row, self._domain, previous)

    # Other kinds of feedback override these.

    def _played(self, x: Array) -> None:
        pass

    def _allow(self, played: bool, gradient: bool) -> None:
        pass

    def _deliver_gradient(self, out: Array) -> None:
        pass

    def _deliver_value(self, value: float) -> float:
        return value

    def gives_hints(self) -> bool:
        return False

    def hint(self) -> Array:
        """About the round to come. Only where `gives_hints`."""
        return self._suspect

    @when_compiled(_itself)
    def oracle(self) -> "Oracle":
        return Oracle(self)

    @python_only
    def explain(self, breach: Breach) -> RuleError:
        point = np.array2string(self._suspect, precision=6, threshold=8, separator=", ")
        finite = np.isfinite(self._suspect).all()
        fault = f"outside {self._domain}" if finite else "not finite"
        deed = breach.args[0].format(
            dim=self._domain.dim, budget=self._budget, suspect=f"{point}, which is {fault}"
        )
        round = self.current_round()
        return RuleError(f"In round {round}, {self._player} {deed}.", round)


_commit_point, _grad_at_point = undispatched(Referee.commit), undispatched(Referee._grad_into)


@when_compiled(_commit)
def commit_action(referee: Referee, action: Any) -> float:
    return _commit_point(referee, _borrowed_point(action))


class Oracle:
    """Answers questions about one round's loss, at feasible points. Each call is one query."""

    __slots__ = ("_referee", "_round")

    def __init__(self, referee: Referee) -> None:
        self._referee, self._round = referee, referee.rounds_played

    def grad(self, x: ArrayLike, out: Array | None = None) -> Array:
        """The gradient at x: a new array, or `out`, a float64 array other than x."""
        referee = self._referee
        try:
            point = self._query(x)
            if out is None:
                gradient = np.empty(referee._domain.dim)
                _grad_at_point(referee, point, gradient)
                return gradient
            if getattr(out, "dtype", None) != np.float64:
                raise Breach("gave an `out` that is not a float64 array")
            return referee.grad(point.copy(), out)
        except Breach as breach:
            raise referee.explain(breach) from None

    def value(self, x: ArrayLike) -> float:
        """The loss at x."""
        return self._ask(self._referee.value, x)

    def minimiser(self, previous: ArrayLike) -> Array:
        """The minimiser nearest to `previous`, for an agent that declares `needs = "loss"`."""
        return self._ask(self._referee.minimiser, previous)

    def _ask(self, question: Callable[[Array], Any], x: ArrayLike) -> Any:
        try:
            return question(self._query(x))
        except Breach as breach:
            raise self._referee.explain(breach) from None

    def _query(self, x: ArrayLike) -> Array:
        if not self._referee._answering or self._referee.rounds_played != self._round:
            raise Breach(f"queried the oracle of an earlier round (round {self._round})")
        return _borrowed_point(x)
