"""NumPy's normal numbers, bit for bit, in a third of the time.

Drawing features costs more than playing them. NumPy reaches its generator through a pointer and
branches on each number's sign. Here O'Neill's PCG64 and Marsaglia and Tsang's ziggurat make one
loop, with the tables that Numba keeps.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import types
from numba.extending import intrinsic
from numba.np.random import _constants as ziggurat

from onlinegym.arguments import Array
from onlinegym.compiler.kernels import kernel

WORD = 2**64
MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
WIDTHS, CORES, HEIGHTS = ziggurat.wi_double, ziggurat.ki_double.astype(np.int64), ziggurat.fi_double
SIGNED_WIDTHS = np.concatenate([WIDTHS, -WIDTHS])
TAIL, INVERSE_TAIL = ziggurat.ziggurat_nor_r, ziggurat.ziggurat_nor_inv_r
WORTHWHILE = 2000  # fewer numbers do not repay reading and writing the generator's state

State = tuple[int, int, int, int]  # the low and high words of PCG's state, then of its increment


@intrinsic
def _next_bits(typing_context: Any, state: Any) -> Any:
    """The next state and 64 random bits. Numba has no 128-bit integers, but LLVM has."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, wide = llvm.IntType(64), llvm.IntType(128)
        words = [builder.zext(builder.extract_value(args[0], k), wide) for k in range(4)]
        now, increment = (
            builder.or_(words[k], builder.shl(words[k + 1], wide(64))) for k in (0, 2)
        )
        now = builder.add(builder.mul(now, wide(MULTIPLIER)), increment)
        low, high = builder.trunc(now, word), builder.trunc(builder.lshr(now, wide(64)), word)
        mixed, turn = builder.xor(low, high), builder.lshr(high, word(58))
        rotate = builder.module.declare_intrinsic(
            "llvm.fshr", [word], llvm.FunctionType(word, [word] * 3)
        )
        after = builder.insert_value(builder.insert_value(args[0], low, 0), high, 1)
        bits = builder.call(rotate, [mixed, mixed, turn])
        return context.make_tuple(builder, signature.return_type, [after, bits])

    return types.Tuple([state, types.int64])(state), generate


@kernel(reorder=False)
def _next_uniform(state: State) -> tuple[State, float]:
    state, bits = _next_bits(state)
    return state, ((bits >> 11) & (2**53 - 1)) / 2.0**53


@kernel(long=True, reorder=False)
def _fill(words: Any, out: Array) -> None:
    state, filled = (words[0], words[1], words[2], words[3]), 0
    while filled < len(out):
        state, bits = _next_bits(state)
        layer, size = bits & 0xFF, (bits >> 9) & (2**52 - 1)
        x = size * SIGNED_WIDTHS[bits & 0x1FF]
        if size >= CORES[layer]:
            state, u = _next_uniform(state)
            if layer == 0:
                while True:
                    state, v = _next_uniform(state)
                    beyond = -INVERSE_TAIL * math.log1p(-u)
                    if -2 * math.log1p(-v) > beyond * beyond:
                        break
                    state, u = _next_uniform(state)
                x = -(TAIL + beyond) if size & 0x100 else TAIL + beyond
            elif (HEIGHTS[layer - 1] - HEIGHTS[layer]) * u + HEIGHTS[layer] >= math.exp(
                -0.5 * x * x
            ):
                continue
        out[filled] = x
        filled += 1
    words[0], words[1] = state[0], state[1]


def standard_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """What `rng.standard_normal(shape)` returns, leaving `rng` as that would."""
    if math.prod(shape) < WORTHWHILE or type(rng.bit_generator) is not np.random.PCG64:
        return rng.standard_normal(shape)
    out, saved = np.empty(shape), rng.bit_generator.state
    state, increment = saved["state"]["state"], saved["state"]["inc"]
    words = np.array([state % WORD, state // WORD, increment % WORD, increment // WORD], np.uint64)
    _fill(words, out.reshape(-1))
    saved["state"]["state"] = int(words[0]) + int(words[1]) * WORD
    rng.bit_generator.state = saved
    return out
