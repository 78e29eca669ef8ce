"""`SceneModel.apply` against OpenCV's MOG2: `python -m benchmarks.scene_speed`.

Both get the same BGR frames, in turns of a second, on one thread. The times are CPU times.
"""

import time
from itertools import islice

import cv2
import numpy as np

from benchmarks import SHARED
from benchmarks.scene import PEERS, images_of, print_row, video_of
from mien.scene import SceneModel
from mien.video import Video

ROOM = SHARED / "clips" / "room_one_by_one.mp4"
ROOM_FPS, ROOM_FRAMES = 10, 450  # two visits


def race(images, fps=25):
    """Frames, MOG2's seconds, Mien's seconds, and the sum of Mien's foreground shares."""
    models = cv2.createBackgroundSubtractorMOG2(), SceneModel(fps)
    totals = np.zeros(4)
    images = iter(images)
    while turn := list(islice(images, fps)):
        totals[0] += len(turn)
        for column, model in enumerate(models, 1):
            for image in turn:
                start = time.process_time()
                mask = model.apply(image)
                totals[column] += time.process_time() - start
                totals[3] += (column == 2) * cv2.countNonZero(mask) / mask.size
    return totals


def room(size):
    for frame in islice(Video(ROOM).frames(), ROOM_FRAMES):
        yield cv2.resize(frame.to_bgr(), size)


def crowded(scene, intruder):
    """A scene with another video swaying in front of 60% of it, from the second second on."""
    images = images_of(video_of(scene))[:400]
    height, width = images[0].shape[:2]
    covered = int(0.6 * width)
    for index, (image, other) in enumerate(
        zip(images, images_of(video_of(intruder)), strict=False)
    ):
        if index >= 25:
            left = int((width - covered) * (1 + np.sin(index / 20)) / 2)
            image[:, left : left + covered] = cv2.resize(other, (covered, height))
        yield image


def main():
    cv2.setNumThreads(1)
    race(islice(room((1920, 1080)), 80))  # loads the kernels
    print_row("frames", "foreground", "MOG2, ms", "Mien, ms", "ratio")
    print_row(*["---"] * 5)
    for name, run in {
        "the eleven scenes": lambda: sum(race(images_of(video_of(scene))) for scene in PEERS),
        "room, 720×576": lambda: race(room((720, 576)), ROOM_FPS),
        "room, 1920×1080": lambda: race(room((1920, 1080)), ROOM_FPS),
        "office behind highway, 360×240": lambda: race(crowded("office", "highway")),
    }.items():
        frames, peer, own, share = run()
        times = (f"{1000 * seconds / frames:.2f}" for seconds in (peer, own))
        print_row(name, f"{share / frames:.0%}", *times, f"{peer / own:.1f}")


if __name__ == "__main__":
    main()
