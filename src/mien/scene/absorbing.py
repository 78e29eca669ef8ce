"""Foreground's ways back to the background, which the paper leaves open.

Each test takes a `BLOB` and a `HISTORY` for every blob, and says which blobs it holds for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.kernels import kernel
from mien.scene.picture import moved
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
        # Means:
        ("body", np.float64),  # that body's area
        ("crossings", np.float64),
    ]
)

_CALM_S = 0.3
_YOUNG_S = 2.0
_CROSSING = 6  # grey levels from the reference at which a cell has taken a side
_CROSSINGS_S = 4.0
_UPRIGHT = 1.8  # height over width
_LEAST_FIGURE, _CLOSE_UP = 0.003, 0.08  # of the picture
_MOST_OF_BODY = 0.4


@kernel
def _count_crossings(
    luma: np.ndarray, expected: np.ndarray, mask: np.ndarray, fade: float, crossings: np.ndarray
) -> None:
    seen, known, on, counts = luma.ravel(), expected.ravel(), mask.ravel(), crossings.ravel()
    for n in range(len(counts)):
        difference = np.float32(seen[n]) - np.float32(known[n])
        count = counts[n] * np.float32(fade)
        if abs(difference) > _CROSSING and difference * count <= 0:
            count = np.copysign(abs(count) + np.float32(1), difference)
        counts[n] = count if on[n] and abs(count) > 0.01 else 0


@kernel
def _recall(
    labels: np.ndarray,
    blobs: np.ndarray,
    changed_s: np.ndarray,
    seen_s: np.ndarray,
    kept: np.ndarray,
    bodies: np.ndarray,
    crossings: np.ndarray,
    looked_s: float,
    time_s: float,
) -> np.ndarray:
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
                history.crossings += share * abs(crossings[y, x])
    for history in histories:
        history.body /= max(history.embodied, 1e-9)
    return histories


@kernel
def _mark_bodies(
    labels: np.ndarray,
    areas: np.ndarray,
    histories: np.ndarray,
    changed_s: np.ndarray,
    looked_s: float,
    bodies: np.ndarray,
) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            if not label:
                bodies[y, x] = 0
            elif changed_s[y, x] > looked_s and histories[label].moving > 0.05:
                bodies[y, x] = areas[label]


@dataclass
class Past:
    """What each cell has been through since it became foreground. It is noted at each look."""

    bodies: np.ndarray
    """The area of the body that last changed the cell, or 0."""
    crossings: np.ndarray
    """How often it has lately passed the reference's brightness, signed by the side it is on."""
    looked_s: float

    @classmethod
    def empty(cls, shape: tuple[int, ...], time_s: float) -> Self:
        return cls(np.zeros(shape, np.float32), np.zeros(shape, np.float32), time_s)

    def move(self, right: int, down: int) -> None:
        self.bodies, self.crossings = (moved(p, right, down) for p in (self.bodies, self.crossings))

    def note_crossings(
        self, luma: np.ndarray, expected: np.ndarray, mask: np.ndarray, time_s: float
    ) -> None:
        fade = np.exp((self.looked_s - time_s) / _CROSSINGS_S)
        _count_crossings(luma, expected, mask, fade, self.crossings)

    def recall(
        self,
        labels: np.ndarray,
        blobs: np.ndarray,
        changed_s: np.ndarray,
        seen_s: np.ndarray,
        kept: np.ndarray,
        time_s: float,
    ) -> np.ndarray:
        """A `HISTORY` for each blob."""
        own = (self.bodies, self.crossings, self.looked_s)
        return _recall(labels, blobs, changed_s, seen_s, kept, *own, time_s)

    def note_bodies(
        self, labels: np.ndarray, areas: np.ndarray, histories: np.ndarray, changed_s: np.ndarray
    ) -> None:
        """`areas` has each blob's area if it is a body, or else 0."""
        _mark_bodies(labels, areas, histories, changed_s, self.looked_s, self.bodies)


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


def are_rippling(blobs: np.ndarray, histories: np.ndarray) -> np.ndarray:
    """Blobs that keep swinging about the reference, like water. A clear outline takes more swings."""
    bar = np.maximum(2.5, 7 * blobs["outline"])
    return (histories["crossings"] > bar) & (histories["kept"] < 0.5)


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
