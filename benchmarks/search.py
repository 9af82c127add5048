"""What the worst-case search must find at its default effort, under several search seeds.

`python benchmarks/search.py [SEEDS [CASE ...]]`. Times are CPU seconds, with any compiling.
"""

import sys
import time

from timing import finish, report

import onlinegym as og
from onlinegym.agents import OAGD, OGD, Adam, AMSGrad, MAdaGrad

REDDI = {"beta1": 0, "beta2": 1 / (1 + 4**2), "schedule": "sqrt", "bias_correction": False}


def theorem_6(seed):
    agent, reading = MAdaGrad(step_size=0.01, momentum=0), {"constants": "euclidean"}
    found = og.worst_case(agent, guarantee="Theorem 6", reading=reading, seed=seed)
    assert found.violated
    return found.value, found


def adam(seed):
    found = og.worst_case(Adam(**REDDI), rival=AMSGrad(**REDDI), horizon=2000, seed=seed)
    return found.regret.value / max(found.rival_regret.value, 1), found


def ogd(seed):
    found = og.worst_case(OGD(step_size=0.1), guarantee=10, seed=seed)  # R = G = 1 and T = 100
    assert not found.violated
    return found.value, found


def yang(theorem):
    def case(seed):
        found = og.worst_case(OAGD(theorem=theorem), guarantee=f"Theorem {theorem}", seed=seed)
        assert not found.violated
        return found.value, found

    return case


CASES = {
    "theorem-6": ("Theorem 6, Euclidean: regret/bound", theorem_6, {"at_least": 1}),
    "adam": ("Adam's regret / AMSGrad's (at least 1)", adam, {"at_least": 5}),
    "ogd": ("OGD: regret / (R G sqrt(T))", ogd, {"at_least": 0.8}),
    "theorem-4": ("Yang's Theorem 4: regret/bound", yang(4), {"at_most": 1}),
    "theorem-5": ("Yang's Theorem 5: regret/bound", yang(5), {"at_most": 1}),
}

if __name__ == "__main__":
    for name in sys.argv[2:] or CASES:
        title, case, target = CASES[name]
        seconds = []
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 5):
            began = time.process_time()
            figure, found = case(seed)
            seconds.append(time.process_time() - began)
            other = found.rival_regret or found.verdict.bound
            detail = f"{found.regret:.4g} against {other:.4g}, {seconds[-1]:.0f} s"
            report(f"{title}, seed {seed}", figure, "", detail=detail, **target)
        report(f"{name}: the longest search", max(seconds), "s", at_most=60)
    finish()
