"""Writing results, and starting the command."""

import subprocess
import sys
import tempfile
from functools import partial

from table import limit_row, timed

import onlinegym as og
from onlinegym.adversaries import DriftingLeastSquares
from onlinegym.agents import OAGD, OGD, OMGD, AdaGrad, MAdaGrad

SMALL = "compare DriftingLeastSquares --agent MAdaGrad --agent OAGD --seeds 5"


def comparison(folder):
    agents, out = [OGD(), OMGD(), AdaGrad(), MAdaGrad(), OAGD()], tempfile.mkdtemp(dir=folder)
    og.compare(DriftingLeastSquares(), agents, seeds=20, out=out, progress=False)


def command(words, folder):
    program = [sys.executable, "-m", "onlinegym", *words.split()]
    subprocess.run(program, cwd=tempfile.mkdtemp(dir=folder), check=True, capture_output=True)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        (written,) = timed(partial(comparison, folder), repeats=3)
        limit_row(
            "100 runs played, measured and written for TensorBoard and as Parquet", written, 2
        )
        for words, seconds in (("--help", 0.5), (SMALL, 3)):
            (timing,) = timed(partial(command, words, folder), repeats=3)
            limit_row(f"`onlinegym {words}`", timing, seconds)
