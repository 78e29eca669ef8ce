"""Overlap decoding, tracking and storing on threads, in a fixed order and with bounded queues."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

_BATCHES_BEHIND = 1


@contextmanager
def ahead(items: Iterator[Item], count: int, size: int = 1) -> Iterator[Iterator[Item]]:
    """The same items, made about `count` ahead on another thread, or as they are taken if 0.

    They cross in batches of `size`, since each crossing costs a wake-up and the GIL.
    """
    if not count:
        yield items
        return
    pool = ThreadPoolExecutor(1, "mien-ahead")

    def order() -> Future[list[Item]]:
        return pool.submit(lambda: list(islice(items, size)))

    def take() -> Iterator[Item]:
        while batch := pending.popleft().result():
            pending.append(order())
            yield from batch

    try:
        pending = deque(order() for _ in range(0, count, size))
        yield take()
    finally:
        pool.shutdown(cancel_futures=True)


def in_batches(items: Iterator[Item], size: int) -> Iterator[tuple[Item, list[Item]]]:
    """Each item with the rest of its batch. A batch is made whole before its first is given."""
    while batch := list(islice(items, size)):
        for place, item in enumerate(batch, 1):
            yield item, batch[place:]


@contextmanager
def libraries_unthreaded() -> Iterator[None]:
    """On arrays this small, waking OpenCV's or BLAS's own threads costs more than they save."""
    before = cv2.getNumThreads()
    # With 1, OpenCV would join its threads, and wait for ever in a forked child that has none.
    cv2.setNumThreads(0)
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(before)


@cache
def _libraries() -> ThreadpoolController:
    """Those loaded by now, which include NumPy's. Finding them takes 30 ms."""
    return ThreadpoolController()


class Behind:
    """Runs calls in order and in batches of `size`: on another thread, if `threaded`."""

    def __init__(self, size: int, *, threaded: bool) -> None:
        self._size = size
        self._pool = ThreadPoolExecutor(1, "mien-behind") if threaded else None
        self._batch: list[Callable[[], object]] = []
        self._pending: deque[Future[None]] = deque()

    def run(self, call: Callable[[], object]) -> None:
        self._batch.append(call)
        if len(self._batch) < self._size:
            return
        batch, self._batch = self._batch, []
        if self._pool is None:
            _run_all(batch)
        else:
            self._pending.append(self._pool.submit(_run_all, batch))
            if len(self._pending) > _BATCHES_BEHIND:
                self._pending.popleft().result()

    def finish(self) -> None:
        """Wait for every call, and raise the first error of any."""
        if self._pool is not None:
            self._pool.shutdown()
        while self._pending:
            self._pending.popleft().result()
        batch, self._batch = self._batch, []
        _run_all(batch)


def _run_all(calls: list[Callable[[], object]]) -> None:
    for call in calls:
        call()
