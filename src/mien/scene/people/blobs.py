"""A mask as horizontal runs of pixels, joined into blobs. Later steps visit only these."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from mien.kernels import kernel

# In a kernel, int() leaves a small integer as it is, and each width would compile its callees anew.
widen = cast(Callable[[Any], int], np.int64)

NOBODY = -1
MOST_BLOBS = 512

# `stop`, `right` and `bottom` are one past the last pixel.
RUN = np.dtype([(name, np.int32) for name in ("y", "start", "stop", "blob", "body")])
BLOB = np.dtype(
    [(name, np.int32) for name in ("left", "top", "right", "bottom", "pixels", "body", "claims")]
)


class BlobFinder:
    """Finds the runs and blobs of masks of one size, where they are `allowed`."""

    def __init__(self, allowed: np.ndarray) -> None:
        self._allowed = allowed
        # An empty first column, and one more pixel at the end, close every run within its row.
        self._line = np.zeros(allowed.size + len(allowed) + 1, np.uint8)
        self._mask = self._line[:-1].reshape(len(allowed), -1)[:, 1:]
        self._runs = np.empty(len(self._line) // 2, RUN)
        self._blobs = np.empty(MOST_BLOBS, BLOB)

    def __call__(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`RUN`s in reading order, and `BLOB`s. The last of `MOST_BLOBS` takes all the overflow."""
        if not mask.max():
            return self._runs[:0], self._blobs[:0]
        np.bitwise_and(mask, self._allowed, out=self._mask)
        (edges,) = (self._line[1:] != self._line[:-1]).nonzero()
        runs = self._runs[: len(edges) // 2]
        return runs, self._blobs[: _join_runs(edges, mask.shape[1] + 1, runs, self._blobs)]


@kernel
def _join_runs(edges: np.ndarray, stride: int, runs: np.ndarray, blobs: np.ndarray) -> int:
    # First each run points to an earlier one of its blob, or to itself.
    above = 0
    for index in range(len(runs)):
        run, y = runs[index], edges[2 * index] // stride
        run.y, run.blob, run.body = y, index, NOBODY
        run.start, run.stop = edges[2 * index] - y * stride, edges[2 * index + 1] - y * stride
        while edges[2 * above + 1] < edges[2 * index] - stride:
            above += 1
        other = above
        while runs[other].y < y and edges[2 * other] <= edges[2 * index + 1] - stride:
            root, own = other, widen(run.blob)
            while runs[root].blob != root:
                root = runs[root].blob
            runs[max(root, own)].blob = run.blob = runs[other].blob = min(root, own)
            other += 1

    count = 0
    for index in range(len(runs)):
        run = runs[index]
        if run.blob != index:
            run.blob = runs[run.blob].blob
        elif count < len(blobs):
            run.blob = count
            new = blobs[count]
            new.left, new.top, new.right = run.start, run.y, run.stop
            new.pixels, new.body, new.claims = 0, NOBODY, 0
            count += 1
        else:
            run.blob = count - 1
        blob = blobs[run.blob]
        blob.left, blob.right = min(blob.left, run.start), max(blob.right, run.stop)
        blob.bottom = run.y + 1
        blob.pixels += run.stop - run.start
    return count
