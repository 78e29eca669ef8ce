"""Someone who never leaves, and so was learnt as background, is cut out of it by their face."""

import cv2
import numpy as np

from mien.scene.neighbours import grow
from mien.scene.picture import Box, Picture, spread

# Where a sitter is, as (half width, top, bottom) in face widths and heights from the face's centre.
_SURELY = [(0.25, -0.35, 0.35), (0.3, 0.9, 1.4)]
_PROBABLY = [(0.55, -0.7, 0.7), (1.2, 0.75, 3.5)]
_POSSIBLY = [(1.0, -1.2, 0.5), (2.2, 0.3, 5.0)]
FACE = _SURELY[:1]
FACE_AND_CHEST = _SURELY

_LONGEST_SIDE = 96  # of the picture that is cut, as GrabCut's time grows with it


def box_cells(box: Box) -> tuple[slice, slice]:
    """The rows and columns that a box in cells touches."""
    left, top, width, height = box
    edges = (top, top + height + 1, left, left + width + 1)
    first_row, last_row, first_column, last_column = (max(int(edge), 0) for edge in edges)
    return slice(first_row, last_row), slice(first_column, last_column)


def around(
    face: Box, parts: list[tuple[float, float, float]], shape: tuple[int, ...]
) -> np.ndarray:
    """The cells of those `parts` of the sitter with this face."""
    left, top, width, height = face
    x, y = left + width / 2, top + height / 2
    cells = np.zeros(shape, bool)
    for half, start, stop in parts:
        box = (x - half * width, y + start * height, 2 * half * width, (stop - start) * height)
        cells[box_cells(box)] = True
    return cells


def cut_out(picture: Picture, face: Box) -> np.ndarray:
    """The 0/255 cells of the head and body that belong to a face, by GrabCut."""
    shape = picture.cells.shape[1:]
    labels = np.full(shape, cv2.GC_BGD, np.uint8)
    for parts, label in (
        (_POSSIBLY, cv2.GC_PR_BGD),
        (_PROBABLY, cv2.GC_PR_FGD),
        (_SURELY, cv2.GC_FGD),
    ):
        labels[around(face, parts, shape)] = label
    left, top, width, height = cv2.boundingRect(labels)
    near = box_cells((left - 4, top - 4, width + 8, height + 8))
    shrink = min(1.0, _LONGEST_SIDE / max(labels[near].shape))
    colours = cv2.merge(list(picture.cells))[near]
    colours = cv2.resize(colours, None, None, shrink, shrink, cv2.INTER_AREA)
    cut = cv2.resize(labels[near], colours.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    # Both labels for foreground are odd. GrabCut fits five colours to each side.
    if 5 <= np.count_nonzero(cut & 1) <= cut.size - 5:
        cv2.setRNGSeed(0)
        models = np.zeros((2, 1, 65))
        cv2.grabCut(colours, cut, (0, 0, 0, 0), models[0], models[1], 2, cv2.GC_INIT_WITH_MASK)
    sitter = np.zeros(shape, np.uint8)
    sitter[near] = cv2.resize((cut & 1) * np.uint8(255), labels[near].shape[::-1]) > 127
    _, pieces = cv2.connectedComponents(sitter)
    attached = np.isin(pieces, pieces[(labels == cv2.GC_FGD) & (sitter > 0)])
    return grow(attached * np.uint8(255))


def paint_over(picture: Picture, where: np.ndarray) -> Picture:
    """A guess at what lies behind the cells `where`, drawn in from around them."""
    luma, blue, red = (cv2.inpaint(plane, where, 2, cv2.INPAINT_NS) for plane in picture.cells)
    return Picture.from_planes(spread(luma), blue, red)
