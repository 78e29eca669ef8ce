"""How Mien compiles its Numba kernels: once, cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Every fast-math licence but "nnan" and "ninf": missing values are NaN, and must compare as such.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call.

    Numba's cache notices changes to the kernel's own file only. After editing a kernel or constant
    that another file's kernel uses, delete the `__pycache__` beside that file.
    """
    compiled = numba.njit(
        function, cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH
    )
    return cast(Function, compiled)
