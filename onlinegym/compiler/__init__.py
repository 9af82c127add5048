"""Runs one copy of the code either compiled or interpreted. Nothing else imports Numba."""

from numba.core.errors import NumbaError as CompileError

from onlinegym.compiler import lowering
from onlinegym.compiler.clock import thread_clock, wall_clock
from onlinegym.compiler.kernels import compiled_with_caller, kernel, undispatched, when_compiled
from onlinegym.compiler.objects import Compilable, is_compilable, opts_in, python_only

__all__ = [
    "Compilable",
    "CompileError",
    "compiled_with_caller",
    "is_compilable",
    "kernel",
    "lowering",
    "opts_in",
    "python_only",
    "thread_clock",
    "undispatched",
    "wall_clock",
    "when_compiled",
]
