"""The decorators that compile the hot loops with Numba.

Python calls a `kernel`. The other decorators are for functions that only compiled code calls.
"""

import logging
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = numba.config  # its `CACHE_DIR` is the value of NUMBA_CACHE_DIR
_log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a function that Python may call. It is kept on disk, and runs without the GIL."""
    if (root := _cache_root()) is None:
        return _compile(function, nogil=True)
    # Numba notices changes only in a kernel's own file, and would keep old copies of the steps that
    # it calls in the files beside it. So each version of a folder's code has a cache of its own.
    checksum = _checksum(Path(function.__code__.co_filename).parent)
    users_choice, _settings.CACHE_DIR = _settings.CACHE_DIR, str(root / f"kernels-{checksum:08x}")
    try:
        return _compile(function, cache=True, nogil=True)
    finally:
        _settings.CACHE_DIR = users_choice


def approximate(function: Function) -> Function:
    """Compile a function that only kernels call, and whose results may differ in the last bits."""
    return _compile(
        function, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "arcp", "nsz"}
    )


def step(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    Without Numba's runtime, passing an array costs no atomic reference count. Numba has no public
    option for that, so its version has an upper bound, and tests/test_jit.py guards `_nrt`.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True, **options)


def inline_step(function: Function) -> Function:
    """Compile a step that is too short to be worth a call."""
    return step(function, forceinline=True)


def summing_step(function: Function) -> Function:
    """Compile a step whose sums may be reordered, which lets them use vector instructions."""
    return step(function, fastmath={"reassoc"})


@cache
def _cache_root() -> Path | None:
    """The first folder that can hold compiled code. Never a shared one: the code in it is run."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folders = [Path(__file__).with_name("__pycache__"), Path(user_cache, "pin-workbench")]
    if _settings.CACHE_DIR:
        folders.insert(0, Path(_settings.CACHE_DIR).absolute())
    for folder in filter(Path.is_absolute, folders):  # without a home, "~" stays as it is
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            return folder
    _log.warning("Compiled code cannot be kept, which makes each start slow. Set NUMBA_CACHE_DIR.")
    return None


@cache
def _checksum(folder: Path) -> int:
    """A checksum of a folder's modules, and of the compiler options in this file."""
    paths = [Path(__file__), *sorted(folder.glob("*.py"))]
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def _compile(function: Function, **options: Any) -> Function:
    # Unless it is spelled out, a function inherits its first caller's `fastmath`.
    defaults: Any = {"fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, **defaults | options))
