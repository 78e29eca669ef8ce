"""Foreground's ways back to the background, which the paper leaves open.

Each test takes a `BLOB` and a `HISTORY` for every blob, and says which blobs it holds for.
"""

import numpy as np

from mien.kernels import kernel
from mien.scene.assignment import TILE
from mien.scene.sitters import SITTER

THING_REST_S = 60.0

HISTORY = np.dtype(
    [
        # Shares of the blob's cells:
        ("moving", np.float64),  # changed since the last look
        ("calm", np.float64),  # unchanged for a moment
        ("rested", np.float64),  # unchanged for THING_REST_S
        ("young", np.float64),  # over a reference that has hardly been seen
        ("kept", np.float64),  # in a box where the caller knows of a person
        ("faced", np.float64),  # on the head or trunk of a face that the caller knows of
        ("embodied", np.float64),  # last changed as part of a body
        ("body", np.float64),  # no share, but that body's mean area
    ]
)

_CALM_S = 0.3
_YOUNG_S = 2.0
_UPRIGHT = 1.8  # height over width
_LEAST_FIGURE, _CLOSE_UP = 0.003, 0.08  # of the picture
_MOST_OF_BODY = 0.4


@kernel
def one_sidedness(
    labels: np.ndarray, count: int, cells: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """For each blob, how much of its difference from the reference survives averaging over tiles:
    near 1 for a body, and near 0 for ripples, leaves or a blurred edge."""
    height, width = labels.shape
    net, gross, sums = np.zeros(count), np.full(count, 1e-9), np.empty(3, np.int64)
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            label = total = sums[0] = sums[1] = sums[2] = 0
            for y in range(np.uint64(top), np.uint64(min(top + TILE, height))):
                for x in range(np.uint64(left), np.uint64(min(left + TILE, width))):
                    if labels[y, x]:
                        label = labels[y, x]  # a tile that two blobs share goes to one of them
                        for channel in range(3):
                            difference = np.int64(cells[channel, y, x]) - expected[channel, y, x]
                            sums[channel] += difference
                            total += abs(difference)
            net[label] += abs(sums[0]) + abs(sums[1]) + abs(sums[2])
            gross[label] += total
    for label in range(count):
        net[label] /= gross[label]
    return net


@kernel
def recall(
    labels: np.ndarray,
    blobs: np.ndarray,
    changed_s: np.ndarray,
    seen_s: np.ndarray,
    kept: np.ndarray,
    bodies: np.ndarray,
    looked_s: float,
    time_s: float,
) -> np.ndarray:
    """A `HISTORY` for each blob. `looked_s` is the time of the last look."""
    histories = np.zeros(len(blobs), HISTORY)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            if label:
                history, share = histories[label], 1 / blobs[label].area
                history.moving += share * (changed_s[y, x] > looked_s)
                history.calm += share * (changed_s[y, x] < time_s - _CALM_S)
                history.rested += share * (changed_s[y, x] < time_s - THING_REST_S)
                history.young += share * (seen_s[y, x] < _YOUNG_S)
                history.kept += share * (kept[y, x] > 0)
                history.faced += share * (kept[y, x] >= SITTER)
                history.embodied += share * (bodies[y, x] > 0)
                history.body += share * bodies[y, x]
    for n in range(len(histories)):
        histories[n].body /= max(histories[n].embodied, 1e-9)
    return histories


@kernel
def mark_bodies(
    labels: np.ndarray,
    areas: np.ndarray,
    histories: np.ndarray,
    changed_s: np.ndarray,
    looked_s: float,
    bodies: np.ndarray,
) -> None:
    """In `bodies`, give each cell that a moving blob has just changed that blob's entry in `areas`:
    its area if it is a body, or else 0."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            if not label:
                bodies[y, x] = 0
            elif changed_s[y, x] > looked_s and histories[label].moving > 0.05:
                bodies[y, x] = areas[label]


def are_ghosts(blobs: np.ndarray, histories: np.ndarray, picture_cells: int) -> np.ndarray:
    """Still blobs whose outline is in the reference: the place that someone or something has left.

    It takes less to overrule a reference that has hardly been seen, or is wrong nearly everywhere.
    """
    doubt = np.maximum(histories["young"], blobs["area"] > picture_cells / 2)
    bar = np.where(histories["kept"] > 0.5, -0.15, 0.2 * doubt - 0.02)
    return (histories["calm"] > 0.7) & (blobs["outline"] < bar) & (histories["faced"] < 0.1)


def are_ghost_parts(parts: np.ndarray, histories: np.ndarray) -> np.ndarray:
    """The same for single components, as a ghost may touch whoever left it.

    A sleeve that matches the wall looks much the same, so only a young reference gives way.
    """
    bar = 0.75 * histories["young"] - 0.95
    return (histories["calm"] > 0.8) & (parts["outline"] < bar) & (histories["faced"] < 0.1)


def are_rippling(one_sided: np.ndarray, histories: np.ndarray) -> np.ndarray:
    """Blobs that are only the background in motion."""
    return (one_sided < 0.5) & (histories["moving"] > 0.3) & (histories["kept"] < 0.5)


def have_human_shape(blobs: np.ndarray, picture: tuple[int, ...]) -> np.ndarray:
    """Blobs that are upright, or rise large from the picture's lower edge as a close-up does."""
    share = blobs["area"] / (picture[0] * picture[1])
    upright = blobs["bottom"] - blobs["top"] >= _UPRIGHT * (blobs["right"] - blobs["left"])
    close_up = (share > _CLOSE_UP) & (blobs["bottom"] > 0.9 * picture[0])
    return (upright & (share > _LEAST_FIGURE)) | close_up


def are_bodies(blobs: np.ndarray, histories: np.ndarray, shapely: np.ndarray) -> np.ndarray:
    """Blobs that are people, however still.

    A blob that came to rest as most of a body is that body. One that is a small part of the body
    that brought it was put down by someone who went on. Without such a past, shape decides.
    """
    whole = blobs["area"] >= _MOST_OF_BODY * histories["body"]
    by_past = np.where(histories["embodied"] > 0.25, whole, shapely)
    return by_past | (histories["kept"] > 0.5) | (histories["faced"] > 0.1)


def are_left_things(histories: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    return ~bodies & (histories["rested"] > 0.8)


def are_lamps(histories: np.ndarray) -> np.ndarray:
    """Just after a change of light: still blobs that came with it, such as the lamps themselves."""
    return (histories["kept"] + histories["embodied"] < 0.05) & (histories["calm"] > 0.9)
