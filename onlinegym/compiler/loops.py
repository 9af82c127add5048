"""Tells LLVM what our innermost loops are like: over coordinates, and often few of them.

Left to itself it makes each loop for thousands of entries, behind checks for overlapping arrays
that cost more than ten entries do.
"""

from typing import Any

from llvmlite import ir as llvm
from numba.core import analysis, compiler_machinery, lowering, typed_passes


class _Distinct(llvm.MDValue):
    """Metadata that is never merged with its like."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: Any) -> None:
        super().__init__(module, [], name=str(len(module.metadata)))

    def descr(self, text: list[str]) -> None:
        text.append("distinct ")
        super().descr(text)


class _Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        loops = analysis.compute_cfg_from_blocks(self.blocks).loops()
        self._innermost = {
            self.blocks[label]: loop.header
            for loop in loops.values()
            if len(loop.body & loops.keys()) == 1
            for label in loop.body
        }
        self._marks = {header: self._new_marks() for header in set(self._innermost.values())}

    def _new_marks(self) -> tuple[Any, Any]:
        """What names a loop and carries its hints, and what names its reads and writes."""
        loop, accesses = _Distinct(self.module), _Distinct(self.module)
        hints: list[Any] = [
            ["llvm.loop.unroll.runtime.disable"],
            ["llvm.loop.interleave.count", llvm.IntType(32)(2)],
        ]
        if self._elementwise:
            hints.append(["llvm.loop.parallel_accesses", accesses])
        loop.operands = (loop, *map(self.module.add_metadata, hints))
        return loop, accesses

    @property
    def _elementwise(self) -> bool:
        return getattr(self.func_ir.func_id.func, "elementwise", False)

    def lower_block(self, block: Any) -> None:
        first, made = self.builder.block, len(self.function.blocks)
        super().lower_block(block)
        if block not in self._innermost:
            return
        header = self._innermost[block]
        loop, accesses = self._marks[header]
        if self.blkmap[header] in self.builder.block.terminator.operands:
            self.builder.block.terminator.set_metadata("llvm.loop", loop)
        if self._elementwise:
            for part in (first, *self.function.blocks[made:]):
                for step in part.instructions:
                    if isinstance(step, llvm.LoadInstr | llvm.StoreInstr | llvm.CallInstr):
                        step.set_metadata("llvm.access.group", accesses)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class ShortLoopLowering(typed_passes.NativeLowering):
    _name = "onlinegym_lowering"
    lowering_class = _Lower
