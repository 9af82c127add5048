"""Diagonal AdaGrad, and Nazari and Khorram's versions with momentum and several steps a round.

P_h is the projection that minimises sum_i h_i (y_i - x_i)^2. Nothing is added to h and nothing is
bias-corrected, so scaling the losses leaves the actions unchanged.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from onlinegym import Agent, Guarantee, InputError, Oracle, Problem, kernel, register_agent
from onlinegym.arguments import Array, choice, count, positive
from onlinegym.compiler import aligned_zeros, choose

from .bounds.adagrad import convex_guarantees, theorem_6, theorem_9
from .parts.steps import (
    contraction_steps,
    decay_rate,
    inner_steps_argument,
    optional_step,
)


@kernel(elementwise=True)
def _step(x: Array, g: Array, m: Array, v: Array, h: Array, alpha: float, beta: float) -> None:
    for i in range(len(x)):
        m[i] = beta * m[i] + (1 - beta) * g[i]
        v[i] += g[i] * g[i]
        h[i] = math.sqrt(v[i])
        x[i] -= choose(h[i] != 0, alpha * m[i] / h[i], 0.0)


class _AdaGrad(Agent):
    compiled = _in_lanes = True

    def __init__(self, step_size: float | None, start: ArrayLike | None) -> None:
        self.step_size, self.start = optional_step(step_size), start

    def _begin(self, problem: Problem, beta: float, slots: int, mean: bool = False) -> None:
        self.domain, dim = problem.domain, problem.domain.dim
        default = (
            self.domain.diameter / math.sqrt(2 * dim * (problem.horizon if mean else 1)) / slots
        )
        self.alpha, self.beta, self.averages, self.t = self.step_size or default, beta, mean, 0
        self.x = problem.starting_point(self.start)
        self.g, self.h = aligned_zeros(dim), aligned_zeros(dim)
        self.m, self.v = aligned_zeros(slots, dim), aligned_zeros(slots, dim)

    def update(self, oracle: Oracle) -> None:
        self.t += 1
        # Taking the mean divides h by sqrt(t), which only the step notices.
        alpha = self.alpha * math.sqrt(self.t) if self.averages else self.alpha
        for j in range(len(self.m)):
            g = oracle.grad(self.x, self.g)
            _step(self.x, g, self.m[j], self.v[j], self.h, alpha, self.beta)
            self.domain.project_in_place(self.x, self.h)


@register_agent
class AdaGrad(_AdaGrad):
    """Diagonal AdaGrad (Duchi, Hazan and Singer, 2011).

        v <- v + g^2;  h = sqrt(v);  x <- P_h(x - step_size g/h),  with g/h = 0 where h = 0

    Args:
        step_size: Default: diameter / sqrt(2 dim), divided by sqrt(horizon) for "mean".
        accumulate: "sum", or "mean" to average g^2 as section 2.2 of Nazari and Khorram prints it.
        start: The first action (default: the domain's centre).
    """

    def __init__(
        self,
        step_size: float | None = None,
        accumulate: str = "sum",
        start: ArrayLike | None = None,
    ) -> None:
        super().__init__(step_size, start)
        self.accumulate = choice("accumulate", accumulate, ("sum", "mean"))

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        self._begin(problem, 0.0, 1, mean=self.accumulate == "mean")

    def guarantees(self) -> list[Guarantee]:
        return convex_guarantees("AdaGrad", self.domain.dim, self.alpha, 0.0, self.averages)


@register_agent
class MAdaGrad(_AdaGrad):
    """Momentum AdaGrad (Nazari and Khorram, Algorithm 1).

        m <- momentum m + (1 - momentum) g;  v <- v + g^2;  h = sqrt(v)
        x <- P_h(x - step_size m/h),  with m/h = 0 where h = 0

    Args:
        step_size: Their alpha (default: diameter / sqrt(2 dim)).
        momentum: Their beta, at least 0 and below 1.
        start: The first action (default: the domain's centre).
    """

    def __init__(
        self, step_size: float | None = None, momentum: float = 0.9, start: ArrayLike | None = None
    ) -> None:
        super().__init__(step_size, start)
        self.momentum = decay_rate("momentum", momentum)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        self._begin(problem, float(self.momentum), 1)

    def guarantees(self) -> list[Guarantee]:
        settings = self.domain.dim, self.alpha, self.beta
        return [*convex_guarantees("M-AdaGrad convex", *settings, False), theorem_6(*settings)]


@register_agent
class MMAdaGrad(_AdaGrad):
    """Multiple momentum AdaGrad (Nazari and Khorram, Algorithm 2).

    It takes `inner_steps` MAdaGrad steps on each loss. Inner step j has its own m and v, which it
    carries from round to round.

    Args:
        step_size: Their alpha (default: diameter / sqrt(2 dim), shared among the K steps).
        momentum: Their beta, at least 0 and below 1.
        inner_steps: Their K, the queries a round (default: the game's budget, or 10).
            "theorem" takes Theorem 9's ceil((1/step_size + lambda) ln 4 / (2 lambda)).
        start: The first action (default: the domain's centre).
        strong_convexity: The lambda for "theorem". By default it is the declared, Euclidean one.
            The theorem's own is in the norm weighted by h, known only after a run, so giving one
            counts as hindsight.
    """

    def __init__(
        self,
        step_size: float | None = None,
        momentum: float = 0.9,
        inner_steps: int | str | None = None,
        start: ArrayLike | None = None,
        strong_convexity: float | None = None,
    ) -> None:
        super().__init__(step_size, start)
        self.momentum = decay_rate("momentum", momentum)
        self.inner_steps = inner_steps_argument(inner_steps)
        self.queries = self.inner_steps if isinstance(self.inner_steps, int) else 10
        self.hindsight = strong_convexity is not None
        self.strong_convexity = (
            positive("strong_convexity", strong_convexity) if self.hindsight else None
        )
        if self.hindsight and inner_steps != "theorem":
            raise InputError('strong_convexity is only for inner_steps="theorem".')
        if inner_steps == "theorem" and step_size is None:
            raise InputError('inner_steps="theorem" needs a step_size.')

    def queries_for(self, problem: Problem) -> int:
        if self.inner_steps == "theorem" and self.step_size:
            curvature = problem.required("strong_convexity", self.strong_convexity)
            return contraction_steps(self.step_size, curvature)
        return int(self.inner_steps or self.queries)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        slots = self.queries_for(problem) if self.inner_steps else max(problem.queries, 1)
        count("inner_steps times dim", slots * problem.domain.dim, most=10**8)
        self._begin(problem, float(self.momentum), slots)

    def guarantees(self) -> list[Guarantee]:
        return [theorem_9(self.domain.dim, self.alpha, self.beta, len(self.m))]
