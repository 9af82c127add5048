"""The Gymnasium rows, from benchmarks/gym.py."""

import sys
from pathlib import Path

import numpy as np
from table import Timing, speed_row, timed


def wall_and_cpu(work, repeats=5):
    return np.array(timed(work, repeats=repeats)[0][:2])


def rows():
    sys.path.insert(1, str(Path(__file__).parent.parent))
    import gym

    gym.best_time = wall_and_cpu  # its arithmetic then serves both clocks
    for work, times, against, target in (
        ("A Gymnasium step, dim 10", gym.step_times, "CartPole-v1", 2),
        (f"A step of {gym.ENVS} envs, dim 10", gym.vector_times, "`SyncVectorEnv`", 20),
    ):
        ours, theirs = (Timing(*side, None, None) for side in times())
        speed_row(work, ours, against, theirs, at_least=target)
