"""Runs that are played side by side must get the very bits that they get alone."""

import numpy as np
import pytest

import onlinegym as og
from onlinegym import agents as built_in
from onlinegym.adversaries import DriftingLeastSquares, base
from onlinegym.agents import OAGD, OGD, OMGD, AdaGrad, Adam, AMSGrad, MAdaGrad, MMAdaGrad, RMSProp
from onlinegym.agents.parts import Steps
from onlinegym.compiler import SHORT
from onlinegym.compiler.bundles import likeness
from onlinegym.game import packs

ROUNDS = packs.FEWEST_ROUNDS
STEPS = np.geomspace(1e-3, 30, 11)  # a full pack and a short one; the largest steps are chaotic


@pytest.fixture
def packed(monkeypatch):
    """Whether each block that a pack tried was played."""
    played, play = [], packs.Pack.play

    def spy(*args, **keywords):
        played.append((moves := play(*args, **keywords)) is not None)
        return moves

    monkeypatch.setattr(packs.Pack, "play", spy)
    monkeypatch.setattr(base, "BLOCK_ROUNDS", 700)
    return played


def game(family, shape, dim):
    rng = np.random.default_rng(dim)
    a = rng.normal(size=(ROUNDS, dim)) * (rng.random((ROUNDS, dim)) < 0.7)
    a[:50, 0] = 0.0  # so that a weight is zero for a while
    b, middle = a @ rng.normal(size=dim) + rng.normal(size=ROUNDS), rng.uniform(-0.2, 0.2, dim)
    losses = {
        "Squared": lambda: og.losses.Squared(a, b),
        "Huber": lambda: og.losses.Huber(a, b),
        "Logistic": lambda: og.losses.Logistic(a, np.where(b > 0, 1, -1)),
        "Linear": lambda: og.losses.Linear(a),
        "DiagonalQuadratic": lambda: og.losses.DiagonalQuadratic(a**2, a[::-1]),
    }[family]()
    box = og.Box(middle - 1, middle + 1)
    return og.Replay(losses, box if shape == "box" else og.Ball(dim, 1.5, middle))


def assert_as_alone(adversary, agents):
    named = dict(zip("abcdefghijk", agents, strict=False))
    result = og.compare(adversary, named, 1, workers=1, measures=[])  # more would share them out
    for row, agent in zip(result.runs.itertuples(), agents, strict=True):
        alone = og.run(adversary, agent)
        assert row.dynamic_regret == alone.measure("dynamic_regret").value
        assert row.queries == alone.queries


CASES = [
    (OGD, {}, "Squared", "ball", 10),
    (OGD, {"schedule": "adaptive"}, "Logistic", "box", SHORT),
    (OMGD, {"inner_steps": 3}, "Squared", "ball", 1),
    (AdaGrad, {"accumulate": "mean"}, "Squared", "ball", 7),
    (MAdaGrad, {}, "Squared", "ball", SHORT),
    (MMAdaGrad, {"inner_steps": 3}, "DiagonalQuadratic", "box", 10),
    (OAGD, {}, "Huber", "ball", 9),
    (Adam, {}, "Linear", "box", 17),
    (AMSGrad, {"schedule": "sqrt"}, "Linear", "box", 3),
    (RMSProp, {}, "Linear", "box", 8),
]


@pytest.mark.parametrize(("kind", "settings", "family", "shape", "dim"), CASES)
def test_a_pack_plays_as_its_members_would(packed, kind, settings, family, shape, dim):
    assert_as_alone(game(family, shape, dim), [kind(step, **settings) for step in STEPS])
    assert packed == [True] * 6


def test_every_agent_that_joins_packs_has_a_case():
    kinds = [getattr(built_in, name) for name in built_in.__all__]
    assert {k for k in kinds if getattr(k, "_in_lanes", False)} == {case[0] for case in CASES}


def test_runs_that_part_ways_go_on_alone(packed):
    # The powers of these decay rates are cut off to zero in different rounds of the second block.
    agents = [Adam(0.1, beta1=beta) for beta in (0.95, 0.955, 0.96)]
    assert_as_alone(game("Linear", "box", 5), agents)
    assert packed == [True, False]


def test_a_member_that_breaks_a_rule_fails_alone(packed):
    stream = DriftingLeastSquares(horizon=ROUNDS, domain=og.Ball(3, 1e6))
    agents = [OGD(1e-3), OGD(1e308), OGD(0.1)]
    with pytest.raises(og.RuleError) as alone:
        og.run(stream, agents[1])
    with pytest.warns(UserWarning, match="1 of 3 runs failed"):
        runs = og.compare(stream, agents, 1, workers=1, measures=[]).runs
    assert (packed, runs["failed_round"][1]) == ([False], alone.value.round)
    assert runs["dynamic_regret"][2] == og.run(stream, agents[2]).measure("dynamic_regret").value


def test_unlike_runs_share_no_pack(packed):
    agents = [OMGD(0.1, 2), OMGD(0.1, 3), OMGD(0.2, 2), OGD(0.1), OGD(0.1, "sqrt"), OGD(0.2)]
    assert_as_alone(game("Squared", "ball", 4), agents)
    assert_as_alone(game("Squared", "ball", SHORT + 1), [OGD(step) for step in STEPS[:3]])
    assert packed == []


def test_numbers_that_get_no_lanes_must_be_equal():
    steps = [Steps("constant", 1.0) for _ in range(5)]
    for part, scale in zip(steps, [0.1, 0.2, *np.arange(1, 3), np.float32(3)], strict=True):
        part.scale = scale
    assert likeness(steps[0]) == likeness(steps[1])
    assert len(set(map(likeness, steps))) == 4
