"""Calls in other processes on this machine.

The workers are plain child processes that read calls from a pipe. Unlike `multiprocessing`'s, they
don't import the user's script again, and they end when their parent does.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, BinaryIO, TypeVar

from mien.errors import MienError

Value = TypeVar("Value")
Progress = Callable[[int], object]

# The system may kill a process for no fault of its work, so each call gets a second one.
ATTEMPTS = 2
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_PROGRESS, _RETURNED, _RAISED = range(3)


class WorkerCrashError(MienError):
    """A worker ended without an answer."""


def cores() -> int:
    """Those that this process may use, which under SLURM or `taskset` are not all."""
    allowed = getattr(os, "sched_getaffinity", None)
    count = len(allowed(0)) if allowed else os.cpu_count() or 1
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(count, int(granted)), 1) if granted.isdecimal() else count


def collect_garbage_rarely() -> None:
    """For a process that is Mien's alone. Imports make many objects and no garbage."""
    gc.set_threshold(50_000)


def calling_threads(count: int) -> ThreadPoolExecutor:
    """Threads from which to call workers, so that Ctrl+C reaches only the parent."""
    return ThreadPoolExecutor(count, "mien-caller", _block_interrupts)


class Worker:
    """One child process, which starts at the first call. Any thread may `close` it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._is_closed = threading.Lock(), False

    def call(
        self, function: Callable[..., Value], *arguments: object, progress: Progress | None = None
    ) -> Value:
        """Return or raise what a module's `function` does. It is given any `progress` by name."""
        for _ in range(ATTEMPTS):
            with self._lock:
                if self._is_closed:
                    break
                process = self._process = self._process or _start()
            try:
                kind, value = _exchange(process, partial(function, *arguments), progress)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                self._stop()
                continue
            if kind == _RAISED:
                raise value
            return value
        raise WorkerCrashError("the process that coded it crashed, or ran out of memory")

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()


def _exchange(
    process: "subprocess.Popen[bytes]", call: Callable[..., object], progress: Progress | None
) -> tuple[int, Any]:
    assert process.stdin is not None and process.stdout is not None
    pickle.dump((call, progress is not None), process.stdin)
    process.stdin.flush()
    while (answer := pickle.load(process.stdout))[0] == _PROGRESS and progress:
        progress(answer[1])
    return answer


def _block_interrupts() -> None:
    """A worker inherits this thread's mask from its first moment."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _start() -> "subprocess.Popen[bytes]":
    environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    # On Windows, a process group of its own keeps Ctrl+C from a worker.
    flags, pipe = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0), subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, creationflags=flags)


def serve() -> None:
    """A worker's main loop: read a call, make it, and send back how it ended."""
    # The pipes are moved away from the standard streams, which libraries print to and, on Windows,
    # inspect as they load.
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    collect_garbage_rarely()
    calls: SimpleQueue[tuple[Callable[..., object], bool]] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders, calls), daemon=True).start()

    def answer(kind: int, value: object) -> None:
        pickle.dump((kind, value), answers)
        answers.flush()

    while True:
        call, has_progress = calls.get()
        try:
            value = call(progress=partial(answer, _PROGRESS)) if has_progress else call()
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer(_RAISED, error)
        else:
            answer(_RETURNED, value)


def _listen(orders: BinaryIO, calls: SimpleQueue) -> None:
    try:
        while True:
            calls.put(pickle.load(orders))
    finally:
        # The parent is gone. A run that is cut short leaves nothing that looks complete.
        os._exit(0)
