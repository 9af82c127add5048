"""Gives every adversary a Gymnasium id, without importing any of them."""

from typing import Any, TypeVar

import gymnasium

from onlinegym.errors import InputError
from onlinegym.registry import ADVERSARIES, BUILT_IN_ADVERSARIES

AdversaryClass = TypeVar("AdversaryClass", bound=type)


def _register_id(name: str, adversary: Any) -> None:
    env_id = f"onlinegym/{name}-v0"
    gymnasium.registry.pop(env_id, None)
    # A class travels in the spec, so that spawned workers need not know the id.
    gymnasium.register(
        env_id,
        "onlinegym.envs.env:OnlineEnv",
        vector_entry_point="onlinegym.envs.vector:OnlineVectorEnv",
        kwargs={"adversary": adversary},
    )


def register_known_ids() -> None:
    for name in (*(point.name for point in ADVERSARIES.offered()), *BUILT_IN_ADVERSARIES):
        _register_id(name, name)


def register_adversary(cls: AdversaryClass) -> AdversaryClass:
    """Make an adversary class known by its name, and to Gymnasium as onlinegym/<name>-v0."""
    from onlinegym.adversaries import Adversary

    if not (isinstance(cls, type) and issubclass(cls, Adversary)):
        raise InputError(f"register_adversary needs a subclass of og.Adversary, not {cls!r}.")
    ADVERSARIES.add(cls)
    _register_id(cls.__name__, cls)
    return cls
