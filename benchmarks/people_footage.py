"""Videos made from the shared footage, whose truth is known by construction."""

import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks import SHARED
from mien.video import Video
from synthetic.clips import write_video

FAST = {"crf": "16", "preset": "ultrafast"}
TILE_PX = (640, 360)
# The walkers at eye level: so many, in a clip of this length and rate.
WALKERS, WALK_S, WALK_FPS = 9, 14, 14


def pictures(path: Path, end_s: float | None = None):
    return (frame.to_bgr() for frame in Video(path, end_s=end_s).frames())


def true_tracks(sequence: str) -> np.ndarray:
    return np.loadtxt(SHARED / "tracks" / sequence / "gt.txt", delimiter=",", ndmin=2)


def call(clips: list[Path], path: Path, end_s: float) -> tuple[Path, int]:
    """Tile some clips frame by frame, with thin dark borders. Returns the file and its columns."""
    columns = math.ceil(math.sqrt(len(clips)))

    def tiled(images):
        tiles = [cv2.resize(image, TILE_PX, interpolation=cv2.INTER_AREA) for image in images]
        for tile in tiles:
            cv2.rectangle(tile, (0, 0, *TILE_PX), (20, 20, 20), 4)
        return np.vstack([np.hstack(tiles[n : n + columns]) for n in range(0, len(tiles), columns)])

    frames = map(tiled, zip(*(pictures(clip, end_s) for clip in clips), strict=False))
    return write_video(path, frames, Video(clips[0]).fps, options=FAST), columns


def side_by_side(clips: list[Path], path: Path, end_s: float) -> Path:
    """The middles of two clips in one picture, faded together so that no seam makes tiles."""
    width = TILE_PX[0]
    own = np.clip(np.linspace(8.5, -7.5, width), 0, 1)[:, None]  # the left clip's share

    def joined(images):
        left, right = (
            np.roll(cv2.resize(image, TILE_PX, interpolation=cv2.INTER_AREA), shift, axis=1)
            for image, shift in zip(images, (-width // 4, width // 4), strict=True)
        )
        return (own * left + (1 - own) * right).astype(np.uint8)

    frames = map(joined, zip(*(pictures(clip, end_s) for clip in clips), strict=False))
    return write_video(path, frames, Video(clips[0]).fps, options=FAST)


def swaying(sequence: str, path: Path) -> tuple[Path, np.ndarray]:
    """A tracking video as if filmed by hand, with its true boxes moved along.

    The picture sways by up to 2% of its width and 1°, at 0.3 to 1.1 Hz, and is enlarged by 8%.
    """
    source, truth = SHARED / "tracks" / sequence / "video.mp4", true_tracks(sequence)
    video = Video(source)
    size, rng = (video.width, video.height), np.random.default_rng(0)
    rates_hz, phases = rng.uniform(0.3, 1.1, (3, 2)), rng.uniform(0, math.tau, (3, 2))

    def sway(index):
        x, y, turn = np.sin(math.tau * rates_hz * index / video.fps + phases).mean(axis=1)
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn, 1.08)
        matrix[:, 2] += 0.02 * size[0] * np.array([x, y])
        return matrix

    for row in truth:
        centre, row[4:6] = sway(row[0] - 1) @ (*row[2:4] + row[4:6] / 2, 1), 1.08 * row[4:6]
        row[2:4] = centre - row[4:6] / 2
        row[6] *= ((centre > 0) & (centre < size)).all()
    frames = (
        cv2.warpAffine(image, sway(index), size, borderMode=cv2.BORDER_REFLECT)
        for index, image in enumerate(pictures(source))
    )
    return write_video(path, frames, video.fps, options=FAST), truth


@cache
def walker_sprites() -> list[list[np.ndarray]]:
    """For each of PETS's people, BGRA cut-outs of a stretch of walking alone, to the right."""
    truth = true_tracks("pets09_s2l1")
    images = list(pictures(SHARED / "tracks/pets09_s2l1/video.mp4"))
    empty, walkers = np.median(images[::40], axis=0).astype(np.uint8), []
    for person in np.unique(truth[:, 1]):
        own, stretch, best = truth[truth[:, 1] == person], [], []
        for row, step in zip(own, np.gradient(own[:, 2]), strict=True):
            left, top, width, height = row[2:6]
            others = truth[(truth[:, 0] == row[0]) & (truth[:, 1] != person)]
            near = (np.abs(others[:, 2] - left) < 1.8 * width) & (abs(others[:, 3] - top) < height)
            is_clear = not near.any() and 25 < left < 690 and 5 < top < 570 - 1.1 * height
            if not (is_clear and abs(step) > 2.5 and abs(left - 415) > 45):  # the lamp post
                stretch = []
                continue
            middle, half = int(left + width / 2), int(0.3 * height)
            area = np.s_[int(top - 3) : int(top + height + 3), middle - half : middle + half]
            image = images[int(row[0]) - 1][area]
            mask = (cv2.absdiff(image, empty[area]).max(axis=2) > 35).astype(np.uint8) * 255
            mask = cv2.medianBlur(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 3))), 3)
            stretch.append(np.dstack([image, mask])[:, :: 1 if step > 0 else -1])
            best = max(best, stretch, key=len)
        if len(best) >= 10:
            walkers.append(best)
    return sorted(walkers, key=lambda own: -len(own[0]))


def eye_level(path: Path, seed: int = 0) -> tuple[Path, np.ndarray]:
    """People who cross a room at several depths with their heads level, so that they keep passing
    in front of one another. A true box is scored also while its person is hidden."""
    room = next(pictures(SHARED / "clips/room_one_by_one.mp4", 1))
    (rows, columns), rng = room.shape[:2], np.random.default_rng(seed)
    sprites = walker_sprites()[:WALKERS]
    heights = np.sort(rng.uniform(0.42, 0.72, len(sprites))) * rows
    speeds = (
        heights
        * rng.uniform(0.35, 0.6, len(sprites))
        * rng.permutation(np.resize((1, -1), len(sprites)))
    )
    in_middle_s = rng.permutation(np.linspace(1, WALK_S - 1, len(sprites)))
    truth = []

    def draw(index):
        canvas = cv2.copyMakeBorder(room, 0, 0, rows, rows, cv2.BORDER_CONSTANT).astype(np.float32)
        for person, (own, height, speed) in enumerate(zip(sprites, heights, speeds, strict=True)):
            x = columns / 2 + speed * (index / WALK_FPS - in_middle_s[person])
            if not -0.3 * height < x < columns + 0.3 * height:
                continue
            size = round(0.56 * height), round(height)
            sprite = cv2.resize(own[index % len(own)][:, :: int(np.sign(speed))], size)
            left, top = round(x - size[0] / 2), round(0.28 * rows - 0.1 * height)
            part = canvas[top : top + size[1], rows + left : rows + left + size[0]]
            part += sprite[..., 3:] / np.float32(255) * (sprite[..., :3] - part)
            box = cv2.boundingRect((sprite[..., 3] > 127).astype(np.uint8))
            is_scored = 0.1 * height < x < columns - 0.1 * height
            truth.append((index + 1, person + 1, left + box[0], top + box[1], *box[2:], is_scored))
        return canvas[:, rows:-rows].round().astype(np.uint8)

    write_video(path, map(draw, range(WALK_S * WALK_FPS)), WALK_FPS, options=FAST)
    return path, np.array(truth, float)
