"""Runs a kernel, a function over arrays, either interpreted or compiled by Numba.

Numba takes about a second to start, which a small input does not amortize. So a kernel is written
once, undecorated, and its caller picks by the amount of work. Both ways must give the same result:
a kernel may not rely on integer overflow, divide by zero or call itself.

Compilation is several times as fast for a kernel that allocates no array and calls no large kernel.
"""

import gc
import linecache
import zlib
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any, cast

lazy import numba

_JIT_THRESHOLD_STEPS = 500_000  # interpreting these takes as long as starting Numba
_KERNEL_THRESHOLD_STEPS = 30_000  # and these as long as loading one more kernel from the cache
_step_counts: Counter[object] = Counter()  # by package name and by kernel


def select_kernel[Kernel: Callable[..., Any]](kernel: Kernel, estimated_steps: int) -> Kernel:
    """Return `kernel`, compiled once its own and its package's `estimated_steps` reach thresholds.

    A step is an array read or write. The sum spans calls, so that many small inputs amortize the
    start-up too.
    """
    _step_counts[_get_package(kernel)] += estimated_steps
    _step_counts[kernel] += estimated_steps
    is_due = is_compilation_due(kernel) and _step_counts[kernel] >= _KERNEL_THRESHOLD_STEPS
    return compile_kernel(kernel) if is_due else kernel


def force_compilation(function: Callable[..., Any]) -> None:
    """Count the package of `function` as over its threshold, for work that needs Numba anyway."""
    _step_counts[_get_package(function)] += _JIT_THRESHOLD_STEPS


def is_compilation_due(kernel: Callable[..., Any]) -> bool:
    return _step_counts[_get_package(kernel)] >= _JIT_THRESHOLD_STEPS


def _get_package(function: Callable[..., Any]) -> str:
    return function.__module__.split(".")[1]


@cache
def collect_startup_garbage() -> None:
    """Run the full garbage collection that importing Numba makes due, once per process."""
    gc.collect()


def compile_kernel[Kernel: Callable[..., Any]](kernel: Kernel) -> Kernel:
    """Return `kernel` compiled, with every function of this package that it calls."""
    return cast(Kernel, _compile(kernel))


@cache
def _compile(kernel: FunctionType) -> Any:
    namespace = dict(kernel.__globals__)
    checksum = zlib.crc32("".join(linecache.getlines(kernel.__code__.co_filename)).encode())
    for name in kernel.__code__.co_names:
        callee = namespace.get(name)
        if isinstance(callee, FunctionType) and callee.__module__.startswith("regrain."):
            namespace[name] = _compile(callee)
            checksum = zlib.crc32(namespace[name].__qualname__.encode(), checksum)
    clone = FunctionType(kernel.__code__, namespace, kernel.__name__, kernel.__defaults__)
    clone.__qualname__ += f"_{checksum:x}"  # Numba's cache does not see edits to a callee's file
    jit = partial(numba.njit, clone, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return jit(cache=True)
    except RuntimeError:  # a read-only install and no home directory, as in many containers
        return jit(cache=False)
