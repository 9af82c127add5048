"""Compare the default agents on two adversaries, and draw the README's figure."""

import onlinegym as og
from onlinegym.adversaries import DriftingLeastSquares, SparseQuadratics
from onlinegym.agents import OAGD, OGD, OMGD, AdaGrad, Auto, MAdaGrad, MMAdaGrad

adversaries = [DriftingLeastSquares(), SparseQuadratics()]
agents = [OGD(), OMGD(), AdaGrad(), MAdaGrad(), MMAdaGrad(), OAGD(), Auto()]
result = og.compare(adversaries, agents, seeds=20)  # out="runs/first" would also keep it

print(result)
og.plot(result, "dynamic_regret").savefig("comparison.png")
