"""A Gymnasium step against CartPole's, and the native vector env against SyncVectorEnv.

Our times are of whole episodes: the reset, the making of the losses and the final regret count.
"""

import gymnasium
import numpy as np
from timing import best_time, finish, report

import onlinegym  # noqa: F401  (registers the ids)

DIM, ENVS = 10, 256
ADVERSARIES = ("DriftingLeastSquares", "SparseQuadratics", "BoundedSmooth")


def _step_time(env, action, steps=20_000):
    def episodes():
        env.reset(seed=0)
        for _ in range(steps):
            if env.step(action)[2]:
                env.reset()

    return best_time(episodes) / steps


def step_times(name="DriftingLeastSquares"):
    """Seconds a step: ours, and CartPole's."""
    cartpole = gymnasium.make("CartPole-v1")
    cartpole.reset(seed=0)
    resetting = best_time(lambda: [cartpole.reset() for _ in range(1000)]) / 1000
    # Pushed one way, the pole falls within ten steps. Those resets are left out; ours are not.
    theirs = _step_time(cartpole, 0) - resetting / 9
    return _step_time(gymnasium.make(f"onlinegym/{name}-v0", dim=DIM), np.zeros(DIM)), theirs


def vector_times(name="DriftingLeastSquares", horizon=5000):
    """Seconds for a step of all 256 envs: the native vector env's, and SyncVectorEnv's."""
    actions, results = np.random.default_rng(0).uniform(-0.3, 0.3, (ENVS, DIM)), []

    def seconds(mode, repeats):
        envs = gymnasium.make_vec(f"onlinegym/{name}-v0", ENVS, mode, dim=DIM, horizon=horizon)

        def episode():
            envs.reset(seed=0)
            for _ in range(horizon):
                gradients, rewards, _, _, info = envs.step(actions)
            results.append(np.column_stack([gradients, rewards, info["dynamic_regret"]]))

        return best_time(episode, repeats) / horizon

    ours, theirs = seconds("vector_entry_point", 3), seconds("sync", 1)
    np.testing.assert_allclose(results[0], results[-1], rtol=1e-9, atol=1e-12)
    return ours, theirs


if __name__ == "__main__":
    for times, title, target in (
        (step_times, "Step: CartPole", 2),
        (vector_times, f"{ENVS} envs: sync", 20),
    ):
        for name in ADVERSARIES:
            ours, theirs = times(name)
            detail = f"{ours * 1e6:,.1f} us against {theirs * 1e6:,.1f} us"
            report(f"{title} / {name}", theirs / ours, "x", at_least=target, detail=detail)
    finish()
