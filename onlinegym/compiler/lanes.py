"""A number for each of eight runs, which compiled code uses as it would one number.

A short vector leaves most of a processor's vector unit idle, and eight runs side by side fill it.
Each operation here is the scalar one, lane by lane, so a run's results do not change by a bit.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, types
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import (
    NativeValue,
    box,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    unbox,
)

WIDTH = 8
LANES_DTYPE = np.dtype([("lanes", np.float64, WIDTH)])
Condition = Any  # a bool, or one for each lane


class Divergence(Exception):
    """Some lanes would take a branch and others not."""


class LaneValues(tuple[float, ...]):
    """One number of each run, as Python holds them."""


class _LanesType(types.Type):
    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Float | types.Integer) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.unsafe if self.unify(context, other) else None


class _MaskType(types.Type):
    pass


LANES, MASK = _LanesType("lanes"), _MaskType("mask")
_NUMBERS, _BITS = (llvm.VectorType(t, WIDTH) for t in (llvm.DoubleType(), llvm.IntType(1)))
_TUPLE = types.UniTuple(types.float64, WIDTH)
register_model(_LanesType)(lambda manager, typ: models.PrimitiveModel(manager, typ, _NUMBERS))
register_model(_MaskType)(lambda manager, typ: models.PrimitiveModel(manager, typ, _BITS))


def _joined(builder: Any, values: list[Any]) -> Any:
    vector = llvm.VectorType(values[0].type, WIDTH)(llvm.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
    return vector


def _split(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, cgutils.int32_t(lane)) for lane in range(WIDTH)]


@unbox(_LanesType)
def _unbox(typ: Any, values: Any, c: Any) -> Any:
    native = c.unbox(_TUPLE, values)
    vector = _joined(c.builder, cgutils.unpack_tuple(c.builder, native.value))
    return NativeValue(vector, is_error=native.is_error)


@box(_LanesType)
def _box(typ: Any, vector: Any, c: Any) -> Any:
    return c.box(_TUPLE, cgutils.pack_array(c.builder, _split(c.builder, vector)))


@lower_cast(types.Number, _LanesType)
def _spread(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return _joined(builder, [context.cast(builder, value, source, types.float64)] * WIDTH)


def _define(function: Any, result: Any, operands: tuple[Any, ...], emit: Any) -> None:
    """Among lanes, a plain number stands for itself in each."""

    def fits(given: Any, wanted: Any) -> bool:
        return given == wanted or (wanted == LANES and isinstance(given, types.Number))

    class Template(templates.AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            ours = len(args) == len(operands) and operands[0] in args
            return result(*operands) if ours and all(map(fits, args, operands)) else None

    templates.infer_global(function)(Template)
    lower_builtin(function, *operands)(
        lambda context, builder, signature, args: emit(context, builder, *args)
    )


def _instruction(name: str, *first: Any) -> Any:
    return lambda context, builder, *args: getattr(builder, name)(*first, *args)


def _intrinsic(name: str) -> Any:
    def emit(context: Any, builder: Any, x: Any) -> Any:
        typ, symbol = llvm.FunctionType(_NUMBERS, [_NUMBERS]), f"llvm.{name}.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, typ, symbol), [x])

    return emit


def _lane_by_lane(function: Callable[[float], float]) -> Any:
    def emit(context: Any, builder: Any, x: Any) -> Any:
        scalar = context.get_function(function, types.float64(types.float64))
        return _joined(builder, [scalar(builder, [value]) for value in _split(builder, x)])

    return emit


def _extreme(beats: str) -> Any:
    return lambda context, builder, x, y: builder.select(builder.fcmp_ordered(beats, y, x), y, x)


def _finite(context: Any, builder: Any, x: Any) -> Any:
    return builder.fcmp_ordered("ord", builder.fsub(x, x), x)


def _compare_bits(relation: str, bits: int) -> Any:
    whole = llvm.IntType(WIDTH)
    return lambda context, builder, mask: builder.icmp_unsigned(
        relation, builder.bitcast(mask, whole), whole(bits)
    )


_any, _all = _compare_bits("!=", 0), _compare_bits("==", 2**WIDTH - 1)


def _agreed(context: Any, builder: Any, mask: Any) -> Any:
    some, every = _any(context, builder, mask), _all(context, builder, mask)
    with cgutils.if_unlikely(builder, builder.xor(some, every)):
        context.call_conv.return_user_exc(builder, Divergence, ())
    return every


for _name, _op in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), LANES, (LANES, LANES), _instruction(_op))
for _name, _op in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _define(getattr(operator, _name), MASK, (LANES, LANES), _instruction("fcmp_ordered", _op))
for _function in (math.exp, math.log1p):
    _define(_function, LANES, (LANES,), _lane_by_lane(_function))
_define(operator.ne, MASK, (LANES, LANES), _instruction("fcmp_unordered", "!="))
_define(operator.neg, LANES, (LANES,), _instruction("fneg"))
_define(operator.and_, MASK, (MASK, MASK), _instruction("and_"))
_define(max, LANES, (LANES, LANES), _extreme(">"))
_define(min, LANES, (LANES, LANES), _extreme("<"))
_define(abs, LANES, (LANES,), _intrinsic("fabs"))
_define(math.sqrt, LANES, (LANES,), _intrinsic("sqrt"))
_define(math.isfinite, MASK, (LANES,), _finite)
_define(bool, types.boolean, (MASK,), _agreed)


def choose(condition: Condition, yes: float, no: float) -> float:
    """`yes if condition else no`, where lanes may disagree."""
    return yes if condition else no


def anywhere(condition: Condition) -> bool:
    return bool(condition)


def everywhere(condition: Condition) -> bool:
    return bool(condition)


for _test, _number in ((MASK, LANES), (types.boolean, types.float64)):
    _define(choose, _number, (_test, _number, _number), _instruction("select"))
for _function, _emit in ((anywhere, _any), (everywhere, _all)):
    _define(_function, types.boolean, (MASK,), _emit)
    _define(_function, types.boolean, (types.boolean,), lambda context, builder, bit: bit)
