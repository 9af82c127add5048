"""Vector operations that allocate nothing."""

import math

from onlinegym.arguments import Array
from onlinegym.compiler.kernels import kernel, summing
from onlinegym.compiler.lanes import anywhere, everywhere


@summing
def dot(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@kernel
def norm(x: Array) -> float:
    return math.sqrt(dot(x, x))


@summing
def squared_distance(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - y[i]) * (x[i] - y[i])
    return total


@kernel
def equal(x: Array, y: Array) -> bool:
    if anywhere(x[0] != y[0]):
        return False
    same = 0
    for i in range(len(x)):
        same += everywhere(x[i] == y[i])
    return same == len(x)


@kernel
def all_finite(x: Array) -> bool:
    finite = 0
    for i in range(len(x)):
        finite += abs(x[i]) < math.inf
    return finite == len(x)


@kernel
def all_at_least(x: Array, least: float) -> bool:
    enough = 0
    for i in range(len(x)):
        enough += x[i] >= least
    return enough == len(x)


@kernel
def entry(values: Array | float, i: int) -> float:
    """Coordinate i of a vector, or a number that stands for all coordinates."""
    if isinstance(values, float):
        return values
    return values[i]


@kernel(elementwise=True)
def copy_into(out: Array, x: Array) -> None:
    for i in range(len(out)):
        out[i] = x[i]


@kernel(elementwise=True)
def add_scaled(out: Array, x: Array, scale: float, y: Array) -> None:
    """out <- x + scale y"""
    for i in range(len(out)):
        out[i] = x[i] + scale * y[i]


@kernel(elementwise=True)
def mix(out: Array, x: Array, share: float, y: Array) -> None:
    """out <- (1 - share) x + share y"""
    for i in range(len(out)):
        out[i] = (1.0 - share) * x[i] + share * y[i]
