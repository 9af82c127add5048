"""Arrays that are laid out for speed."""

import math
from typing import Any

import numpy as np

from onlinegym.arguments import Array

CACHE_LINE = 64

# Once glibc has freed so large an array it keeps freed blocks of losses, instead of handing them
# back to the system and faulting their pages in again. This one is never touched.
np.empty(30 * 2**20, np.uint8)


def aligned_empty(*shape: int, dtype: Any = np.float64) -> Any:
    """It starts a cache line, so that no vector instruction on it straddles two."""
    raw = np.empty(np.dtype(dtype).itemsize * math.prod(shape) + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def aligned_zeros(*shape: int) -> Array:
    array = aligned_empty(*shape)
    array.fill(0.0)
    return array


def aligned_copy(vector: Array) -> Array:
    array = aligned_empty(len(vector))
    array[:] = vector
    return array
