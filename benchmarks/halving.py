"""How each measure changes at half a recording's width, height and frame rate.

    python -m benchmarks.halving RESULTS [short] [long]

Each recording is also encoded again at its own size and rate. What that changes is noise, which any
copy has. A change that halving adds to the sum over all recordings is bias. The videos are made
from ../shared, and kept in RESULTS.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

import mien
from benchmarks import SHARED
from benchmarks.talkers import HELD_OUT
from mien.results.edits.editor import Editor
from mien.results.series import smoothed
from mien.results.storage.columns import numpy_columns
from mien.speech.voice_activity import RATE_HZ
from synthetic.conversation_videos import (
    neutral_faces,
    pictures_at,
    sound_of,
    tiled,
    write_with_sound,
)
from synthetic.rendered_face import RenderedFace, expression

SHORT_S, MINUTE_S, TALKER_SIZE, FPS = 14.4, 60, (848, 480), 30
TOLERANCE = 0.1
# Two people who face each other both show their eyes only to so wide a lens.
WIDE_FOCAL_PX = 400

Values = dict[tuple[str, str], float | None]


class Recording(NamedTuple):
    """With `seats`, all who appear in each of that many columns of the picture are merged."""

    name: str
    pictures: Iterable[np.ndarray]
    samples: np.ndarray | None
    fps: Fraction | int
    seats: int = 0
    only: str | None = None
    focal_px: float | None = None


def header(clip: Path) -> tuple[Fraction, float, tuple[int, int]]:
    """Its frame rate, seconds and size."""
    with av.open(str(clip)) as container:
        video = container.streams.video[0]
        seconds = float(video.duration * video.time_base)
        rate, codec = video.guessed_rate, video.codec_context
        return Fraction(rate.numerator, rate.denominator), seconds, (codec.width, codec.height)


def shown(clip: Path, seconds: float, fps: float, size=TALKER_SIZE) -> Iterator[np.ndarray]:
    return pictures_at(clip, np.arange(0, seconds * float(fps)) / float(fps), size)


def short_recordings() -> Iterator[Recording]:
    """Eight talkers alone, two real conversations, and three pairs who take turns in tiles."""
    for clip in (*HELD_OUT[:8], SHARED / "cases/tiles_two.mp4", SHARED / "cases/stage.mp4"):
        fps, _, size = header(clip)
        pictures = shown(clip, SHORT_S, fps, TALKER_SIZE if clip in HELD_OUT else size)
        yield Recording(clip.stem, pictures, sound_of(clip, SHORT_S)[None], fps)
    clips = [clip for clip in HELD_OUT[8:] if round(header(clip)[0]) == FPS]
    turns = np.arange(round(SHORT_S * RATE_HZ)) // (SHORT_S * RATE_HZ / 4) % 2
    for pair in zip(clips[0:6:2], clips[1:6:2], strict=True):
        samples, fps = np.where(turns, *(sound_of(c, SHORT_S) for c in pair)), header(pair[0])[0]
        pictures = tiled(*(shown(clip, SHORT_S, fps) for clip in pair))
        yield Recording("_".join(clip.stem for clip in pair), pictures, samples[None], fps)


def long_recordings() -> Iterator[Recording]:
    """No real conversation of a minute is at hand, so these stand in. None is a loop."""
    yield from (call(HELD_OUT[first : first + 8]) for first in (0, 8))
    clips = sorted(SHARED.glob("faces/videos/s02?.mp4"))
    lengths_s = {clip: int(header(clip)[1]) for clip in clips}
    pictures = chain.from_iterable(shown(clip, own_s, FPS) for clip, own_s in lengths_s.items())
    samples = np.hstack([sound_of(clip, own_s) for clip, own_s in lengths_s.items()])
    yield Recording("witness", pictures, samples[None], FPS, seats=1)
    fps, seconds, size = header(room := SHARED / "clips/room_one_by_one.mp4")
    yield Recording("room", shown(room, seconds, fps, size), None, fps, seats=1, only="body")
    yield Recording(
        "heads", facing_heads(), None, FPS, seats=2, only="face", focal_px=WIDE_FOCAL_PX
    )


def call(clips: list[Path]) -> Recording:
    """Four talkers in turn in each of two tiles, and a channel for each tile.

    In each 15 s there are four turns. They follow after 0.6 s, but the third overlaps by 1 s.
    """
    part_s, sides = MINUTE_S / 4, (clips[:4], clips[4:])
    times_s = np.arange(MINUTE_S * RATE_HZ) / RATE_HZ % part_s
    turns_s = [(0, 3.2), (7.0, 11.0)], [(3.8, 8.0), (11.6, 14.4)]
    heard = np.array([np.digitize(times_s, np.ravel(own)) % 2 for own in turns_s])
    sounds = heard * [np.hstack([sound_of(clip, part_s) for clip in own]) for own in sides]
    tiles = (chain.from_iterable(shown(clip, part_s, FPS) for clip in own) for own in sides)
    samples = sounds + 0.25 * sounds[::-1]
    return Recording(f"call_{clips[0].stem}", tiled(*tiles), samples, FPS, seats=2)


def facing_heads() -> Iterator[np.ndarray]:
    """Two rendered heads before a wide lens, who look at each other and away, and smile.

    The right one follows the left one's smiles and turns 0.6 s later, and adds some of its own.
    """
    random, count, size = np.random.default_rng(0), MINUTE_S * FPS, (1280, 400)

    def led_and_following() -> np.ndarray:
        """(2, frames) from 0 to 1, in spells of some seconds."""
        first, own = smoothed(random.normal(size=(count, 2)), 0.5 * FPS).T
        both = [first, np.roll(first, round(0.6 * FPS)) + 0.5 * own]
        return np.clip(3 * np.array(both) / first.std(), 0, 1)

    away, smiles = (smoothed(led_and_following().T, 0.1 * FPS) for _ in range(2))
    faces = [RenderedFace(photograph) for photograph in neutral_faces(SHARED)[2:4]]
    for frame in range(count):
        picture = (120, 125, 130)
        for face, side, turn, smile in zip(faces, (-1, 1), away[frame], smiles[frame], strict=True):
            picture = face.draw(
                side * (90 - 30 * turn),
                size=size,
                at_px=(640 + 440 * side, 170),
                outer_eye_px=70,
                focal_length_px=WIDE_FOCAL_PX,
                moved_mm=expression(smile_mm=10 * smile),
                background=picture,
            )
        yield cv2.add(picture, random.integers(0, 5, picture.shape, np.uint8))


def copies(recording: Recording, folder: Path) -> Iterator[Values]:
    """The measures of the recording, of it encoded again, and of it halved."""
    whole = folder / f"{recording.name}.mp4"
    if not whole.exists():
        write_with_sound(whole, recording.pictures, recording.samples, recording.fps)
    fps, seconds, (width, height) = header(whole)
    for suffix, part in (("", 1), ("_again", 1), ("_half", 2)):
        if not (video := whole.with_stem(whole.stem + suffix)).exists():
            pictures = shown(whole, seconds, fps / part, (width // part, height // part))
            write_with_sound(video, pictures, recording.samples, fps / part)
        focal_px = recording.focal_px and recording.focal_px / part
        result = mien.code(video, folder, only=recording.only, focal_length_px=focal_px)
        yield values_by_place(result, recording.seats)


def values_by_place(result: mien.Result, seats: int) -> Values:
    """Of the leftmost and rightmost person, and of their pair.

    With no seats, only those who are in view for half of the time count.
    """
    table = result.people if result.has("people") else result.faces
    columns = numpy_columns(table.select(["person", "x_px"]))
    rows = {person: columns["person"] == person for person in sorted(set(columns["person"]))}
    x_px = {
        person: np.nanmedian(columns["x_px"][own])
        for person, own in rows.items()
        if seats or own.sum() > result.frames.num_rows / 2
    }
    for seat in range(seats):
        first, *others = (p for p, x in x_px.items() if x * seats // result.run["width"] == seat)
        for other in others:
            Editor(result.folder).merge(first, other)
            del x_px[other]
    result = mien.load(result.folder)
    places = {max(x_px, key=x_px.get): "right", min(x_px, key=x_px.get): "left"}
    values = {
        (places[row["person"]], row["measure"]): row["value"]
        for row in result.measures.to_pylist()
        if row["person"] in places
    }
    for row in result.pairs.to_pylist():
        if {row["person_a"], row["person_b"]} == set(places):
            is_signed = row["measure"].endswith(("_lag_s", "_lead"))
            sign = -1 if is_signed and places[row["person_a"]] == "right" else 1
            values["pair", row["measure"]] = row["value"] and sign * row["value"]
    return values


def kinds_of(measure: str) -> list[str]:
    """The rows of the table that a measure counts in."""
    if "_rate_" in measure:
        return ["rates while speaking or listening", f"  of {measure.partition('_rate_')[0]}"]
    return [next((f"*{end}" for end in ("_lag_s", "_lead") if measure.endswith(end)), measure)]


def compared(whole: np.ndarray, copy: np.ndarray) -> str:
    """Values that are 0 in both are left out. One that is 0 in only one is a miss."""
    both = np.isfinite(whole + copy) & ((whole != 0) | (copy != 0))
    lone = np.sum(np.isnan(whole) != np.isnan(copy))
    if not both.any():
        return f"- | - | - | {lone}"
    whole, copy = whole[both], copy[both]
    with np.errstate(divide="ignore"):
        changes, in_sum = abs(copy / whole - 1), abs(copy).sum() / abs(whole).sum() - 1
    near = np.sum(changes <= TOLERANCE)
    return f"{near} of {len(changes)} | {changes.max():.0%} | {in_sum:+.0%} | {lone}"


def report(recordings: Iterable[Recording], folder: Path) -> None:
    rows = defaultdict(list)
    for recording in recordings:
        found = list(copies(recording, folder))
        for key in dict.fromkeys(chain(*found)):
            for kind in kinds_of(key[1]):
                rows[kind].append([values.get(key) for values in found])
    titles = "within 10% | largest change | change of the sum | empty in one"
    print(f"| measure | empty in all | halved: {titles} | encoded again: {titles} |")
    for kind, own in rows.items():
        whole, again, half = values = np.array(own, float).T
        empty = f"{np.isnan(values).all(axis=0).sum()} of {len(own)}"
        print(f"| {kind} | {empty} | {compared(whole, half)} | {compared(whole, again)} |")


if __name__ == "__main__":
    (results := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name, recordings in (("short", short_recordings), ("long", long_recordings)):
        if name in sys.argv[2:] or not sys.argv[2:]:
            print(name)
            report(recordings(), results)
