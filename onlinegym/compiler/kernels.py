"""Decorators for functions that both Python and compiled code call."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast, overload

import numba
import numba.extending
from numba.core.compiler_lock import global_compiler_lock

from onlinegym.compiler.bytecode import frozen_values, has_sum
from onlinegym.compiler.cache import DiskCache
from onlinegym.compiler.checks import CheckedCompiler
from onlinegym.compiler.objects import Compilable, Function
from onlinegym.described import is_built_in

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": CheckedCompiler,
}
# Of the fast-math flags, only those that leave NaN and infinity checks intact. With "nsz" as
# well, isfinite(a + b) would be folded to True.
REORDERING = {"reassoc", "contract"}
SHORT = 20  # the most coordinates that a `summing` kernel adds up in order


def _options(source: Callable[..., Any]) -> dict[str, Any]:
    """Arithmetic is as written, except in a function that has a sum to vectorise."""
    reorders = getattr(source, "reorder", True) and has_sum(source)
    return OPTIONS | {"fastmath": REORDERING if reorders else False}


def _inner_options(source: Callable[..., Any]) -> dict[str, Any]:
    return _options(source) | {"forceinline": getattr(source, "inline", True)}


def inner_dispatcher(source: Callable[..., Any]) -> Any:
    """The function as other compiled code calls it."""
    return numba.njit(source, no_cpython_wrapper=True, **_inner_options(source))


def when_compiled(substitute: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have compiled code run `substitute` wherever Python runs the decorated function."""

    def decorate(function: Function) -> Function:
        options = _inner_options(substitute)
        choose = functools.wraps(substitute)(lambda *args, **keywords: substitute)
        numba.extending.overload(function, jit_options=options, strict=False)(choose)
        vars(function)["compiled_source"] = substitute
        return function

    return decorate


def compiled_with_caller(function: Function) -> Function:
    """Compile a function only as part of compiled code. NumPy code called once gains nothing."""
    vars(function)["inline"] = False
    return when_compiled(function)(function)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, long: bool = False, reorder: bool = True, elementwise: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, long: bool = False, reorder: bool = True, elementwise: bool = False
) -> Any:
    """Compile a function or method, unless it is given an object that cannot be compiled.

    Args:
        long: It does much work a call, so it releases the GIL and is not copied into its callers.
        reorder: Sums may be reordered, which vectorises them.
        elementwise: No turn of an innermost loop reads or writes an entry that another turn writes,
            so it is vectorised without first checking whether its arrays overlap.
    """
    if function is None:
        return functools.partial(kernel, long=long, reorder=reorder, elementwise=elementwise)
    function.elementwise, function.reorder, function.inline = elementwise, reorder, not long
    built_in = is_built_in(function)
    outer: Any = None
    inner = frozen = None

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        nonlocal outer
        for arg in args:
            if isinstance(arg, Compilable) and arg._numba_type_ is None:
                return function(*args, **keywords)
        if not built_in:
            renew((call,))
        if outer is None:
            with global_compiler_lock:
                created = numba.njit(function, nogil=long, **_options(function))
                created._cache = DiskCache(function)
            outer = created
        return outer(*args, **keywords)

    def entry_point(args: tuple[Any, ...]) -> Any:
        """The code for arguments of just these types, after a first call."""
        return outer.compile(tuple(map(numba.typeof, args)))

    def renew(seen: tuple[Any, ...]) -> tuple[Any, ...]:
        """Start a user's kernel afresh if something that it reads from outside has changed."""
        nonlocal outer, inner, frozen
        if (now := frozen_values(function, seen)) != frozen:
            outer, inner, frozen = None, inner_dispatcher(function), now
            vars(call)["_numba_type_"] = numba.types.Dispatcher(inner)
        return now

    if built_in:
        vars(call).update(entry_point=entry_point)
        return when_compiled(function)(cast(Any, call))
    vars(call).update(renew=renew, compiled_source=function)
    return call


def summing(function: Function) -> Function:
    """An elementwise kernel that sums over its first argument, in order if that is short.

    Lanes always sum in order, so at these lengths they agree with a run that plays alone.
    """
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__qualname__}_in_order"
    in_order = kernel(twin, reorder=False, elementwise=True)  # type: ignore[call-overload]
    reordered = kernel(elementwise=True)(function)

    def either(x: Any, *rest: Any) -> Any:
        return in_order(x, *rest) if len(x) <= SHORT else reordered(x, *rest)

    either.__qualname__ = f"{function.__qualname__}_either_way"
    return cast(Function, kernel(either))


def undispatched(method: Any) -> Callable[..., Any]:
    """A built-in kernel, for Python callers whose arguments after `self` never change their types.

    Working the types out costs as much as a short kernel does. Wrong ones are not noticed.
    """
    entries: dict[int, Any] = {id(None): method.__wrapped__}

    def call(*args: Any) -> Any:
        if entry := entries.get(id(args[0]._numba_type_)):
            return entry(*args)
        result = method(*args)
        entries[id(args[0]._numba_type_)] = method.entry_point(args)
        return result

    return call
