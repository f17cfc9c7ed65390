"""How the hot loops are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python may call: once per install, and to run without the GIL."""
    # Numba watches only a kernel's own file, so it would keep old copies of the steps that the
    # kernel calls in the files beside it. Its cache is filed under this name.
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
    return _compile(function, cache=True, nogil=True)


def approximate(function: Function) -> Function:
    """Compile a function that only kernels call, and whose last bits do not matter."""
    return _compile(
        function, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "arcp", "nsz"}
    )


def step(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    Without Numba's runtime, passing an array costs no atomic reference count.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True, **options)


def inline_step(function: Function) -> Function:
    """Compile a step that is too short to be worth a call."""
    return step(function, forceinline=True)


def summing_step(function: Function) -> Function:
    """Compile a step whose sums may be reordered, which lets them use vector instructions."""
    return step(function, fastmath={"reassoc"})


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


def _compile(function: Function, **options: Any) -> Function:
    # Unless it is spelled out, a function inherits its first caller's `fastmath`.
    defaults: Any = {"fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, njit(function, **defaults | options))
