"""A mask as horizontal runs of pixels, joined into blobs. Later steps visit only these."""

import numpy as np

from mien.kernels import kernel

NOBODY = -1
MOST_BLOBS = 512

# `stop`, `right` and `bottom` are one past the last pixel.
RUN = np.dtype([(name, np.int32) for name in ("y", "start", "stop", "blob", "body")])
BLOB = np.dtype(
    [(name, np.int32) for name in ("left", "top", "right", "bottom", "pixels", "body", "claims")]
)


@kernel
def find_runs(mask: np.ndarray, runs: np.ndarray) -> int:
    """Fill `runs` in reading order and count them. Each names an earlier run of its blob."""
    height, width = mask.shape
    count = above = 0
    for y in range(height):
        row = mask[y]
        filled = np.uint8(0)
        for x in range(width):
            filled = np.uint8(filled | row[x])
        first, x = count, 0
        while filled and x < width:
            if not row[x]:
                x += 1
                continue
            run = runs[count]
            run.y, run.start, run.blob, run.body = y, x, count, NOBODY
            while x < width and row[x]:
                x += 1
            run.stop = x
            while above < first and runs[above].stop < run.start:
                above += 1
            other = above
            while other < first and runs[other].start <= run.stop:
                root, own = other, np.int64(run.blob)
                while runs[root].blob != root:
                    root = runs[root].blob
                runs[max(root, own)].blob = run.blob = min(root, own)
                runs[other].blob = run.blob
                other += 1
            count += 1
        above = first
    return count


@kernel
def number_blobs(runs: np.ndarray, blobs: np.ndarray) -> int:
    """Give each run its row of `blobs`, and count those. The last row takes all the overflow."""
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
