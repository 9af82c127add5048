"""An axis for numbers that may span orders of magnitude, be zero or be negative."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from onlinegym.arguments import Array

SCALES = ("auto", "linear", "log")
WIDE = 20  # the ratio from which a linear axis would hide the smaller numbers
DECADES = 9  # anything further below the largest number counts as zero
MAX_TICKS = 6
STEPS = (1, 2, 2.5, 5, 10)
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _finite(values: ArrayLike) -> Array:
    array = np.asarray(values, np.float64).ravel()
    return array[np.isfinite(array)]


def _tick(value: float, _position: object = None, powers: bool = False) -> str:
    if value == 0 or (1e-3 <= abs(value) < 1e6 and not powers):
        text = f"{value + 0.0:,.9g}"
    else:
        digits, power = f"{value:.8e}".split("e")
        digits = digits.rstrip("0").rstrip(".")
        factor = digits[:-1] if digits in ("1", "-1") else f"{digits}\N{MULTIPLICATION SIGN}"
        text = f"{factor}10{str(int(power)).translate(SUPERSCRIPTS)}"
    return text.replace("-", "\N{MINUS SIGN}")


def _set_ticks(axis: Axis, ticks: list[float]) -> None:
    powers = any(tick and not 1e-3 <= abs(tick) < 1e5 for tick in ticks)
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(FuncFormatter(partial(_tick, powers=powers)))


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for digits in ((1,), (1, 3), (1, 2, 5)):
        ticks = [t for p in powers for d in digits if low <= (t := float(f"{d}e{p}")) <= high]
        if len(ticks) >= 3:
            return ticks[:: math.ceil(len(ticks) / most)]
    return [t for t in MaxNLocator(4).tick_values(low, high) if low <= t <= high]


def fit_axis(axes: Axes, name: str, key: ArrayLike, extent: ArrayLike, scale: str) -> None:
    """Scale axis "x" or "y" to tell the `key` numbers apart, and to show `extent` if it can."""
    axis, keys = getattr(axes, f"{name}axis"), _finite(key)
    every, sizes = np.concatenate([keys, _finite(extent)]), np.abs(keys)
    set_scale, set_limits = getattr(axes, f"set_{name}scale"), getattr(axes, f"set_{name}lim")
    zero = sizes.max(initial=0) / 10**DECADES
    least = sizes[sizes > zero].min(initial=math.inf)
    wide = sizes.max(initial=0) > WIDE * least
    if scale == "linear" or least == math.inf or (scale == "auto" and not wide):
        whole = name == "x" and len(every) > 0 and bool((every % 1 == 0).all())
        if name == "y" and len(every) and 0 < np.ptp(every) < 1e-6 * np.abs(every).max():
            set_limits(sorted([0.95 * every[0], 1.05 * every[0]]))  # not a magnified rounding error
        bins = 5 if name == "y" else 3  # labels side by side need more room
        axis.set_major_locator(MaxNLocator(bins, steps=STEPS, integer=whole, min_n_ticks=3))
        axis.set_major_formatter(FuncFormatter(_tick))
    elif keys.min() > zero and (every.min() > 0 or np.median(every) > 0):
        low, high = max(every[every > 0].min(), least / 30), every.max()
        margin = max((high / low) ** 0.06, 1.05)
        set_scale("log")
        low, high = set_limits(low / margin, high * margin)
        _set_ticks(axis, _log_ticks(low, high, MAX_TICKS if name == "y" else 4))
    else:
        # Linear around zero, and logarithmic on both sides of it.
        near = 10.0 ** math.floor(math.log10(least))
        reach = [max(2 * end, near / 3) for end in (-every.min(), every.max())]
        decades = sum(max(math.log10(end / near), 0) for end in reach)
        stride = max(math.ceil(decades / (MAX_TICKS - 1)), 1)
        set_scale("symlog", linthresh=near, linscale=0.8 * stride)
        set_limits(-reach[0], reach[1])
        steps = near * 10.0 ** np.arange(0, decades + 1, stride)
        ticks = [*-steps[steps <= reach[0]][::-1], 0, *steps[steps <= reach[1]]]
        _set_ticks(axis, ticks)
    axis.set_minor_locator(NullLocator())
