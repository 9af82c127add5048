import numpy as np
import pytest
from helpers import Dealt, Scripted, as_custom
from scipy import stats

import onlinegym as og
from onlinegym.adversaries import DriftingLeastSquares
from onlinegym.agents import OGD
from onlinegym.experiments.statistics import power_law

GAME = DriftingLeastSquares(dim=2, horizon=300, period=100)
FEW = {"measures": ["dynamic_regret"]}


def test_differences_are_the_paired_t_test():
    agents = {"a": OGD(0.2), "b": OGD(0.02), "c": OGD(0.2001), "twin": OGD(0.2)}
    result = og.compare(GAME, agents, seeds=8, baseline="B", **FEW)
    regrets = result.runs.pivot(index="seed", columns="agent", values="dynamic_regret")
    assert result.differences()["baseline"].tolist() == ["b"] * 3
    for row in result.differences("a").itertuples():
        if row.agent == "twin":
            assert (row.difference, row.verdict) == (0, "tie")
            continue
        test = stats.ttest_rel(regrets[row.agent], regrets["a"])
        assert (row.ci_low, row.ci_high) == pytest.approx(test.confidence_interval())
        sign = "worse" if test.statistic > 0 else "better"
        assert row.verdict == (sign if test.pvalue < 0.05 else "tie")
    ranks = result.ranking().set_index("agent")["rank"]
    assert ranks["a"] == ranks["twin"] < ranks["b"] == 4


class Guess(og.Agent):
    def __init__(self, skip):
        self.skip = skip

    def reset(self, problem, rng):
        self.x = problem.domain.sample(rng, 5)[self.skip]

    def update(self, oracle):
        pass


def test_agents_that_differ_only_by_luck_are_tied():
    result = og.compare(DriftingLeastSquares(dim=2, horizon=5), [Guess(0), Guess(1)], **FEW)
    assert result.summary()["dynamic_regret"].nunique() == 2
    assert result.ranking()["rank"].tolist() == [1, 1]
    assert result.differences()["verdict"].tolist() == ["tie"]


def test_one_seed_decides_only_a_game_with_no_randomness():
    agents = [OGD(0.2), OGD(0.002)]
    assert og.compare(GAME, agents, seeds=1, **FEW).differences()["verdict"][0] == "undecided"
    # The second does not declare that it is deterministic.
    for fixed in og.Replay(GAME.losses(), GAME.domain), Dealt(GAME.losses()[:20], GAME.domain):
        result = og.compare(fixed, agents, seeds=3, **FEW)
        difference = result.differences().iloc[0]
        assert (difference["verdict"], difference["seeds"]) == ("worse", 1)
        assert np.isnan(difference["ci_low"])
        assert result.summary()["seeds"].tolist() == [1, 1]


def test_an_uncertain_comparator_cancels_in_a_difference():
    replay = og.Replay(as_custom(GAME.losses()[:10]), GAME.domain)
    result = og.compare(replay, [OGD(0.2), OGD(0.2000001)], **FEW)
    by_loss, by_regret = (result.differences(measure=m).iloc[0] for m in ("loss", "dynamic_regret"))
    assert by_regret["difference"] == pytest.approx(by_loss["difference"], rel=1e-4)
    assert by_regret["verdict"] == by_loss["verdict"] != "tie"


def test_a_failed_agent_has_no_rank():
    with pytest.warns(UserWarning, match="failed"):
        result = og.compare(GAME, [Scripted(lambda t: None), OGD()], seeds=2, **FEW)
    assert result.ranking()["agent"].tolist() == ["OGD", "Scripted"]
    assert result.ranking()["rank"].isna().tolist() == [False, True]
    assert result.differences("OGD")["verdict"].tolist() == ["failed"]


def test_the_exponents_interval_covers_the_truth_95_times_in_100():
    rng, x = np.random.default_rng(0), np.tile([100.0, 400, 1600, 6400], (10, 1))
    covered = 0
    for _ in range(1000):
        luck = rng.normal(size=(10, 1)) + rng.normal(size=(10, 4))  # a seed's runs are related
        law = power_law(x, 3 * x**0.5 * (1 + 0.1 * luck))
        covered += law.ci_low <= 0.5 <= law.ci_high
    assert 925 < covered < 975
    assert "not positive" in power_law(x, -x).reason


class Swinging(og.ObliviousAdversary):
    """The minimiser jumps between two points, which are 1 apart, every `period` rounds."""

    def __init__(self, horizon=64, period=4):
        super().__init__(og.Ball(1), horizon)
        self.period = period

    def blocks(self, rng, size):
        sides = np.arange(self.horizon) // self.period % 2 - 0.5
        yield og.Block(og.losses.Squared(np.ones((self.horizon, 1)), sides))


def test_exponents_match_a_closed_form():
    # Standing still costs 1/8 a round. A unit step costs 1/2 a jump, and 1/8 at the start.
    result = og.run_experiment(
        {
            "adversaries": [{"name": Swinging, "grid": {"period": [2, 4, 8]}}],
            "agents": [
                {"name": "OGD", "step_size": 1e-300, "label": "still"},
                {"name": "OGD", "step_size": 1.0, "label": "quick"},
            ],
            "horizons": [64, 256, 1024],
            "seeds": 2,
            "measures": ["path_length"],
        }
    )
    fits = result.exponents().set_index(["series", "agent", "against", "varied"])
    still = fits.loc["Swinging (period=4)", "still", "horizon", "horizon"]
    assert (still["exponent"], still["coefficient"]) == pytest.approx((1, 1 / 8))
    jumps = 1024 / np.array([2, 4, 8]) - 1
    expected = np.polyfit(np.log(jumps), np.log(jumps / 2 + 1 / 8), 1)[0]
    by_path = fits.loc["Swinging (horizon=1024)"].xs(("path_length", "period"), level=[1, 2])
    assert by_path["exponent"].tolist() == pytest.approx([0, expected], abs=1e-9)
    assert fits["ci_low"].isna().all()
