"""Refuses code that Numba would compile to mean something other than it does in Python."""

import operator
from typing import Any

from numba.core import compiler, compiler_machinery, ir, typed_passes, types
from numba.core.errors import TypingError

from onlinegym.compiler.loops import ShortLoopLowering

KINDS = (types.Boolean, types.Integer, types.Float)


def _rank(typ: Any) -> int:
    return next((rank for rank, kind in enumerate(KINDS) if isinstance(typ, kind)), len(KINDS))


def _check_store(store: Any, typemap: Any) -> None:
    field = getattr(typemap[store.target.name], "fields", {}).get(store.attr)
    value = types.unliteral(typemap[store.value.name])
    if isinstance(field, KINDS) and _rank(value) > _rank(field):
        raise TypingError(
            f"self.{store.attr} starts as {field} but is given a {value}, which would be rounded. "
            f"Start it as a {value} (such as 0.0 for 0).",
            store.loc,
        )


def _check_power(power: Any, typemap: Any) -> None:
    base, exponent = typemap[power.lhs.name], typemap[power.rhs.name]
    whole = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    if whole and getattr(exponent, "literal_value", -1) < 0:
        raise TypingError(
            "An integer to an integer power that may be negative would be rounded to zero. "
            "Make one of them a float, as in t ** -1.0.",
            power.loc,
        )


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _SameMeaning(compiler_machinery.AnalysisPass):
    _name = "onlinegym_same_meaning"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for store in block.find_insts(ir.SetAttr):
                _check_store(store, state.typemap)
            for expression in block.find_exprs():
                if expression._kws.get("fn") in (operator.pow, operator.ipow):
                    _check_power(expression, state.typemap)
        return False


class CheckedCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_SameMeaning, typed_passes.NopythonTypeInference)
        pipeline.passes = [
            (ShortLoopLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
