"""How each agent is drawn, so that it can be told from the others in grey too."""

from typing import Any

# Okabe and Ito's palette for the colour-blind.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#000000", "#56B4E9")
DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
MARKERS = ("o", "s", "^", "D", "v", "P", "*", "X", "<", "p", ">", "d")
Look = dict[str, Any]

UNNAMED: Look = {"color": "0.72", "linewidth": 0.6, "marker": ".", "markersize": 3, "zorder": 1.5}
BOUND: Look = {"linestyle": ":", "linewidth": 1.0, "markerfacecolor": "white"}


def look(k: int) -> Look:
    """The three cycles have coprime lengths, so 420 agents differ, and 12 by marker alone."""
    marker = MARKERS[k % len(MARKERS)]
    return {
        "color": COLORS[k % len(COLORS)],
        "linestyle": DASHES[k % len(DASHES)],
        "linewidth": 1.1,
        "marker": marker,
        "markersize": {"*": 6.5, "P": 5, "X": 5, "D": 3.5, "s": 3.8}.get(marker, 4.4),
        "markeredgewidth": 0.6,
    }


def staggered(k: int, count: int, points: int) -> list[int]:
    """Where the k-th of `count` curves has its markers: apart, should curves coincide."""
    places = ((step + (k + 0.5) / count) / 4 for step in range(4))
    return sorted({round(place * (points - 1)) for place in places})
