"""Numba compilation, with a cache that is safe to rely on.

Numba's own cache watches only the file that defines a kernel, so it misses edits to helpers elsewhere. It raises on
a damaged or unwritable folder. And it numbers a kernel's files as they come, so two processes that compile it for
different types at once can leave one type's code under the other's name, which then gives wrong numbers. Here each
entry is checksummed, and named by its types, its machine and the source of its whole subpackage.
"""

import inspect
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, compiler, serialize

from texbench.store import PACKAGE, Store, digest, source_digest, user_cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they can drop reference counting, which would dominate their short inner calls.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads run it in parallel."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS, **options)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def helper(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels of the same subpackage call."""
    dispatcher = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS, **options)
    # Numba would compile it once more for each constant that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return dispatcher


def float_kernel(function: Function) -> Function:
    """One that may add in any order, as BLAS does, so that its last bits can differ between machines."""
    return kernel(function, fastmath={"reassoc", "contract"})


def float_helper(function: Function) -> Function:
    return helper(function, fastmath={"reassoc", "contract"})


def kernel_store() -> Store:
    return Store(Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_folder()) / "kernels")


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = kernel_store().read(self._key(signature, context))
        if compiled is None:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(compiled))

    def save_overload(self, signature: Any, result: Any) -> None:
        kernel_store().write(self._key(signature, result.target_context), serialize.dumps(result._reduce()))

    def _key(self, signature: Any, context: Any) -> str:
        source = source_digest(Path(__file__), PACKAGE / "simd.py", Path(inspect.getfile(self._function)).parent)
        machine = context.codegen().magic_tuple(), sys.version, numba.__version__, numba.config.BOUNDSCHECK
        return digest(self._function.__module__, self._function.__name__, str(signature), source, machine)
