"""Made-up frames, on which kernels are compiled and networks loaded before they are needed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2
import numpy as np

from mien.processes import Worker, calling_threads
from mien.video.frame import Frame

FPS = 5
_FRAMES, _EVENTFUL_FRAMES = 12, 16
# Mirrored ellipses, each a centre, half-axes and BGR: trunk, hair, face, brows, eyes, nose, mouth.
_DOLL = (
    ((0, 240), (80, 75), (140, 60, 40)),
    ((0, 92), (54, 62), (20, 30, 45)),
    ((0, 110), (47, 62), (140, 165, 215)),
    ((20, 85), (14, 3), (40, 50, 70)),
    ((20, 99), (11, 5), (235, 235, 235)),
    ((20, 99), (5, 5), (40, 30, 25)),
    ((5, 124), (4, 2), (70, 85, 130)),
    ((0, 143), (18, 5), (90, 90, 170)),
)


def made_up_frames() -> Iterator[Frame]:
    """Someone who crosses a plain picture, at `FPS` frames a second."""
    for index in range(_FRAMES):
        yield Frame.from_bgr(_doll(100 + 8 * index), index, index / FPS)


def eventful_frames() -> Iterator[Frame]:
    """What else has kernels of its own: a large picture, blobs that meet, a rise in light."""
    for index in range(_EVENTFUL_FRAMES):
        image = np.full((480, 1280, 3), 90, np.uint8)
        image[:40, :120] = 230  # a lamp, which the rise in light clips
        if index >= FPS:
            apart = 30 * (_EVENTFUL_FRAMES - 3 - index)
            for x, colour in ((600 - apart, (160, 60, 40)), (600 + apart, (40, 60, 160))):
                image[160:400, x : x + 80] = colour
        light = 1.3 if index == _EVENTFUL_FRAMES - 1 else 1.0
        yield Frame.from_bgr(cv2.convertScaleAbs(image, alpha=light), index, index / FPS)


@contextmanager
def compiling_foreground() -> Iterator[None]:
    """Fill the cache with the foreground's kernels. Numba compiles on one core a process."""
    with calling_threads(1) as thread, closing(Worker()) as worker:
        thread.submit(worker.call, _follow_foreground)
        yield


def _follow_foreground() -> None:
    from mien.people.blobs.tracker import BlobTracker
    from mien.people.owners import CODE
    from mien.scene import SceneModel

    model = SceneModel(FPS)
    model.look_ahead(made_up_frames())
    blobs = None
    for frame in made_up_frames():
        view = model.update(frame)
        blobs = blobs or BlobTracker(np.zeros(1, np.int64), view.mask.shape)
        owners = np.zeros(view.mask.shape, CODE)
        blobs.learn(view, view.mask, owners, blobs.update(view, view.mask, owners)[0])


def _doll(x: int) -> np.ndarray:
    """A picture of someone at `x`, drawn just well enough for the face networks."""
    image = np.full((240, 320, 3), 90, np.uint8)
    for (right, y), axes, colour in _DOLL:
        for side in {-right, right}:
            cv2.ellipse(image, (x + side, y), axes, 0, 0, 360, colour, cv2.FILLED)
    return cv2.GaussianBlur(image, (0, 0), 1.2)
