"""Runs one copy of the code either compiled or interpreted. Nothing else imports Numba."""

from numba.core.errors import NumbaError as CompileError

from onlinegym.compiler import lowering
from onlinegym.compiler.clock import thread_clock, wall_clock
from onlinegym.compiler.kernels import (
    SHORT,
    compiled_with_caller,
    kernel,
    summing,
    undispatched,
    when_compiled,
)
from onlinegym.compiler.lanes import anywhere, choose, everywhere
from onlinegym.compiler.memory import aligned_copy, aligned_empty, aligned_zeros
from onlinegym.compiler.objects import Compilable, is_compilable, opts_in, python_only

__all__ = [
    "SHORT",
    "Compilable",
    "CompileError",
    "aligned_copy",
    "aligned_empty",
    "aligned_zeros",
    "anywhere",
    "choose",
    "compiled_with_caller",
    "everywhere",
    "is_compilable",
    "kernel",
    "lowering",
    "opts_in",
    "python_only",
    "summing",
    "thread_clock",
    "undispatched",
    "wall_clock",
    "when_compiled",
]
