"""What agents and adversaries are called in results."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from onlinegym.errors import InputError, unknown
from onlinegym.game import Agent

HINDSIGHT, SEES_THE_LOSS = " (hindsight)", " (sees the loss)"


def distinct(names: Iterable[str]) -> list[str]:
    """With a number after each repeat."""
    taken: dict[str, None] = {}
    copies = Counter[str]()
    for name in names:
        unique = name
        while unique in taken:
            copies[name] += 1
            unique = f"{name} #{copies[name] + 1}"
        taken[unique] = None
    return list(taken)


def named(parties: Any, kind: str, with_settings: bool = False) -> dict[str, Any]:
    """Names are class names, with the settings and then a number where those are needed."""
    if isinstance(parties, Mapping):
        names, listed = [str(name) for name in parties], list(parties.values())
    else:
        several = isinstance(parties, Iterable) and not isinstance(parties, str)
        listed = list(parties) if several else [parties]
        classes = Counter(type(party).__name__ for party in listed)
        names = [
            repr(p) if with_settings or classes[type(p).__name__] > 1 else type(p).__name__
            for p in listed
        ]
    if not listed:
        raise InputError(f"There is no {kind} to compare.")
    return dict(zip(distinct(name.removesuffix("()") for name in names), listed, strict=True))


def labelled(name: str, agent: Agent) -> str:
    """An agent that knows more than the others says so wherever it is shown."""
    labels = [HINDSIGHT] * bool(agent.hindsight) + [SEES_THE_LOSS] * (agent.needs == "loss")
    return name + "".join(label for label in labels if label not in name)


def agent_called(name: str, agents: Sequence[str]) -> str:
    """The agent that a user means, who may leave out its labels, case and hyphens."""

    def plain(text: str) -> str:
        return text.replace(HINDSIGHT, "").replace(SEES_THE_LOSS, "").replace("-", "").lower()

    matches = [name] if name in agents else [a for a in agents if plain(a) == plain(str(name))]
    if len(matches) != 1:
        raise unknown("agent", name, agents)
    return matches[0]
