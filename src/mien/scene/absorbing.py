"""Foreground's ways back to the background, which the paper leaves open: ghosts, and things."""

import numpy as np

from mien.kernels import kernel

THING_REST_S = 60.0

# Each is a share of a blob's cells, but for `body`.
HISTORY = np.dtype(
    [
        ("moving", np.float64),  # changed since the last look
        ("calm", np.float64),  # unchanged for a moment
        ("rested", np.float64),  # unchanged for THING_REST_S
        ("young", np.float64),  # over a reference that has hardly been seen
        ("kept", np.float64),  # in a box where the caller knows of a person
        ("embodied", np.float64),  # last changed as part of a body
        ("body", np.float64),  # the mean area of that body, in cells
    ]
)

_CALM_S = 0.3
_YOUNG_S = 2.0
_UPRIGHT = 1.8  # height over width
_CLOSE_UP = 0.12  # of the picture
_MOST_OF_BODY = 0.4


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
                history.embodied += share * (bodies[y, x] > 0)
                history.body += share * bodies[y, x]
    for history in histories:
        history.body /= max(history.embodied, 1e-9)
    return histories


def are_ghosts(blobs: np.ndarray, histories: np.ndarray) -> np.ndarray:
    """Still blobs whose outline is in the reference: the place that someone or something has left.

    The less the reference has been seen, the less it takes to overrule it.
    """
    bar = np.where(histories["kept"] > 0.5, -0.15, 0.2 * histories["young"] - 0.02)
    return (histories["calm"] > 0.7) & (blobs["outline"] < bar)


def are_ghost_parts(parts: np.ndarray, histories: np.ndarray) -> np.ndarray:
    """The same for single components, as a ghost may touch whoever left it.

    A sleeve that matches the wall looks much the same, so only a young reference gives way.
    """
    return (histories["calm"] > 0.8) & (parts["outline"] < 0.75 * histories["young"] - 0.95)


def have_human_shape(blobs: np.ndarray, picture: tuple[int, ...]) -> np.ndarray:
    """Which blobs are upright, or rise large from the picture's lower edge as a close-up does."""
    upright = blobs["bottom"] - blobs["top"] >= _UPRIGHT * (blobs["right"] - blobs["left"])
    large = blobs["area"] > _CLOSE_UP * picture[0] * picture[1]
    return upright | (large & (blobs["bottom"] == picture[0]))


def are_bodies(blobs: np.ndarray, histories: np.ndarray, picture: tuple[int, ...]) -> np.ndarray:
    """Which blobs are people, however still.

    A blob that came to rest as most of a body is that body. One that is a small part of the body
    that brought it was put down by someone who went on. Without such a past, shape decides.
    """
    whole = blobs["area"] >= _MOST_OF_BODY * histories["body"]
    by_past = np.where(histories["embodied"] > 0.25, whole, have_human_shape(blobs, picture))
    return by_past | (histories["kept"] > 0.5)


def are_left_things(histories: np.ndarray, alive: np.ndarray) -> np.ndarray:
    return ~alive & (histories["rested"] > 0.8)


@kernel
def mark_bodies(
    labels: np.ndarray,
    areas: np.ndarray,
    histories: np.ndarray,
    changed_s: np.ndarray,
    looked_s: float,
    bodies: np.ndarray,
) -> None:
    """Note in `bodies`, for each cell that a moving blob has just changed, that blob's entry in
    `areas`: its area if it is a body, or else 0."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            if not label:
                bodies[y, x] = 0
            elif changed_s[y, x] > looked_s and histories[label].moving > 0.05:
                bodies[y, x] = areas[label]
