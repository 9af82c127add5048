"""The suite's tasks. Any change to a stream, a seed or a measure makes a new VERSION."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from onlinegym.adversaries import (
    Adversary,
    DriftingClassification,
    DriftingLeastSquares,
    MovingTarget,
    SparseQuadratics,
    SwitchingExperts,
)
from onlinegym.domains import Ball, Box, Simplex
from onlinegym.suite import records
from onlinegym.suite.opponents import Evader, Examiner
from onlinegym.suite.streams import Correlated, Outliers, Rescaled, Words

VERSION = 1
SEEDS = (0, 1, 2, 3, 4)
ROUNDS = 5000


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    ability: str
    make: Callable[[], Adversary]

    @functools.cached_property
    def adversary(self) -> Adversary:
        return self.make()

    @property
    def measure(self) -> str:
        """Against the planted model, the noise that no learner can avoid cancels."""
        return "planted_regret" if self.adversary.has_planted_model else "dynamic_regret"


# These name every setting, so that the tasks do not follow the adversaries' defaults.
def _regression(
    dim: int, drift: str, period: int = ROUNDS, *, noise: float, condition: float = 1.0
) -> DriftingLeastSquares:
    fixed: dict[str, Any] = {"amount": 1.0, "bias": 0.0, "samples": 1, "ridge": 0.0}
    return DriftingLeastSquares(
        dim,
        ROUNDS,
        Ball(dim, 1.0),
        drift=drift,
        period=period,
        noise=noise,
        condition=condition,
        features="orthogonal",
        **fixed,
    )


def _classification(dim: int, drift: str, period: int = ROUNDS) -> Adversary:
    return DriftingClassification(
        dim, ROUNDS, Ball(dim, 4.0), drift=drift, period=period, amount=1.0, flip=0.0
    )


def _quadratics(dim: int, active: int, drift: str, period: int, noise: float) -> Adversary:
    dials: dict[str, Any] = {"drift": drift, "period": period, "amount": 1.0, "noise": noise}
    return SparseQuadratics(dim, ROUNDS, Box(-1.0, 1.0, dim), active=active, exponent=1.5, **dials)


_BY_ABILITY: dict[str, dict[str, Callable[[], Adversary]]] = {
    "standing still": {
        "still-regression": lambda: _regression(10, "still", noise=0.5),
        "still-classification": lambda: _classification(10, "still"),
    },
    "abrupt change": {
        "switching-regression": lambda: _regression(10, "switch", 1000, noise=0.5),
        "switching-experts": lambda: SwitchingExperts(10, ROUNDS, Simplex(10), switches=4, gap=0.2),
    },
    "slow drift": {
        "walking-regression": lambda: _regression(10, "walk", 2000, noise=0.5),
        "rotating-classification": lambda: _classification(10, "rotate", 2500),
    },
    "sparsity": {
        "rare-coordinates": lambda: _quadratics(50, 3, "walk", 100_000, 0.3),
        "rare-words": lambda: Words(Ball(100, 5.0), ROUNDS, noise=0.5),
    },
    "conditioning": {
        "uneven-features": lambda: _regression(20, "switch", 2500, noise=0.1, condition=1000.0),
        "correlated-features": lambda: Correlated(
            _regression(10, "switch", 2500, noise=0.1, condition=1000.0)
        ),
    },
    "loss scale": {
        "tiny-losses": lambda: Rescaled(_regression(5, "switch", 1250, noise=0.3), 1e-8, 1e-8),
        "growing-losses": lambda: Rescaled(_regression(5, "walk", 5000, noise=0.3), 1e2, 1e6),
    },
    "noise": {
        "loud-noise": lambda: _regression(10, "switch", 2500, noise=4.0),
        "outliers": lambda: Outliers(_regression(10, "walk", 10_000, noise=0.2), 0.02, 5.0),
    },
    "curvature": {
        "noisy-bowl": lambda: _quadratics(10, 10, "still", ROUNDS, 1.0),
        "circling-bowl": lambda: MovingTarget(
            10, ROUNDS, Box(-1.0, 1.0, 10), period=500, deviation=0.0, noise=0.3
        ),
    },
    "high dimension": {
        "wide-regression": lambda: _regression(300, "still", noise=0.5),
        "wide-classification": lambda: _classification(200, "switch", 2500),
    },
    "adaptive opponents": {
        "evader": lambda: Evader(Ball(5, 1.0), 400, stride=0.02),
        "examiner": lambda: Examiner(Ball(10, 1.0), 400, choices=5, period=100),
    },
    "real data": {
        "rain": records.rain,
        "temperature": records.temperature,
        "carbon": records.carbon,
    },
}

TASKS = tuple(
    Task(name, ability, make)
    for ability, makers in _BY_ABILITY.items()
    for name, make in makers.items()
)
