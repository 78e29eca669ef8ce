"""How Mien compiles its Numba kernels: once, cached on disk, and free of the GIL."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar, cast

import numba
from numba.core import event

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


def announcing_compilation() -> AbstractContextManager[object]:
    """Within this block, the user is told why a first run is slow."""
    return event.install_listener("numba:compile", _Announcer())


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _announce()

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling Mien's kernels, once. It takes up to a minute.")
