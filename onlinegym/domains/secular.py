"""The one-dimensional equation behind weighted projections and quadratic maxima on a ball."""

import math

import numpy as np

from onlinegym.arguments import Array
from onlinegym.compiler import anywhere, choose, kernel, summing
from onlinegym.compiler.vectors import add_scaled, dot, norm


@summing
def _length_and_slope(x: Array, gaps: Array, weighted: bool, m: float) -> tuple[float, float]:
    """|z|^2, and minus half its derivative by m."""
    squared = slope = 0.0
    for i in range(len(x)):
        inverse = choose(gaps[i] + m > 0, 1.0 / (gaps[i] + m), 0.0)
        z = x[i] * (gaps[i] * inverse if weighted else inverse)
        squared += z * z
        slope += z * z * inverse
    return squared, slope


@kernel
def secular_root(
    x: Array, gaps: Array, weighted: bool, radius: float, tolerance: float
) -> tuple[float, float]:
    """The least m >= 0 at which z_i = x_i / (gaps_i + m) is no longer than `radius`, and |z|.

    If `weighted`, each numerator is gaps_i x_i.
    """
    m = length = 0.0
    for i in range(len(x)):
        m = max(m, abs(x[i] * gaps[i] if weighted else x[i]) / radius - gaps[i])
    # 1/|z| is concave in m, so Newton's method climbs to the root from below.
    for _ in range(200):
        squared, slope = _length_and_slope(x, gaps, weighted, m)
        length, before = math.sqrt(squared), m
        climbed = m + (length / radius - 1.0) * squared / slope
        m = choose(length > radius * (1 + tolerance), climbed, m)
        if not anywhere(m > before):
            break
    return m, length


@kernel(long=True)
def _forward(lower: Array, b: Array) -> Array:
    solved = b.copy()
    for i in range(len(b)):
        solved[i] = (b[i] - dot(lower[i, :i], solved)) / lower[i, i]
    return solved


@kernel(long=True)
def _backward(lower: Array, b: Array) -> Array:
    """Solves with the transpose."""
    solved = b.copy()
    for i in range(len(b) - 1, -1, -1):
        solved[i] /= lower[i, i]
        add_scaled(solved[:i], solved, -solved[i], lower[i])
    return solved


@kernel(long=True)
def shrink_in_norm(z: Array, matrix: Array, radius: float) -> None:
    """z <- (matrix + m I)^-1 matrix z, for the least m >= 0 that leaves it within `radius`.

    The same climb as `secular_root`, by Moré and Sorensen: a few Cholesky factors cost much less
    than the eigenvectors.
    """
    pull, m = matrix @ z, 0.0
    for _ in range(200):
        lower = np.ascontiguousarray(np.linalg.cholesky(matrix + m * np.eye(len(z))))
        if m > 0:
            z[:] = _backward(lower, _forward(lower, pull))
        length, half = norm(z), _forward(lower, z)
        step = (length / radius - 1.0) * length * length / dot(half, half)
        if not (length > radius * (1 + 1e-13) and m + step > m):
            break
        m += step
    z *= min(radius / length, 1.0)


@kernel
def trust_region(q: Array, p: Array, radius: float, gaps: Array) -> tuple[float, float]:
    """Bounds on the maximum of sum_i q_i z_i^2 / 2 + p_i z_i over |z| <= radius.

    The upper one is the dual's value, which needs no special treatment of the hard case.
    """
    top = 0.0
    for i in range(len(q)):
        top = max(top, q[i])
    for i in range(len(q)):
        gaps[i] = top - q[i]
    m, length = secular_root(p, gaps, False, radius, 1e-6)
    gain = 0.0
    for i in range(len(q)):
        gain += p[i] * p[i] / (gaps[i] + m) if gaps[i] + m > 0 else 0.0
    upper = 0.5 * (gain + (top + m) * radius * radius)
    overshoot = 1.0 - radius / length if length > radius else 0.0  # what scaling z back gives up
    return upper - 0.5 * gain * overshoot * overshoot, upper
