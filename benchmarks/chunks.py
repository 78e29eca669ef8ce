"""What measuring in chunks changes: `python -m benchmarks.chunks [RESULTS]`.

Each clip is coded in one go, and in chunks that are far shorter than real ones. As a control it is
also coded in one go from a little later, since any other start changes the trackers' course too.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np

import mien
from benchmarks import SHARED, people, people_footage
from mien.pipeline.chunks import plan

CASES = ("tiles_two", "tiles_four", "stage", "cuts_two", "night_room", "brow_wrinkles")
CLIPS = [
    *sorted(SHARED.glob("faces/videos/s*a.mp4"))[::2],
    *sorted(SHARED.glob("units/talk/*.mp4"))[::6],
    *(SHARED / "cases" / f"{name}.mp4" for name in CASES),
    SHARED / "clips/room_one_by_one.mp4",
]
ANGLES = ["yaw_deg", "pitch_deg", "roll_deg"]
LATER_S = 0.5


def in_short_chunks():
    return patch.multiple(plan, SHORTEST_S=7.0, FEWEST_FRAMES=1, MOST_CHUNKS=4)


def compare(whole, other):
    """Over the second half: events in both and in either, and each frame's difference in pose."""
    middle_s, counts = whole.run["end_s"] / 2, Counter()
    first, second = (r.events.to_pandas().query(f"onset_s > {middle_s}") for r in (whole, other))
    counts["either"] = len(first) + len(second)
    for event in first.itertuples():
        overlaps = (second.offset_s >= event.onset_s) & (second.onset_s <= event.offset_s)
        alike = second.index[overlaps & (second.action == event.action)][:1]
        counts["both"] += 2 * len(alike)
        second = second.drop(alike)
    counts["same people"] = len(whole.coding.persons) == len(other.coding.persons)
    if len(whole.coding.persons) != 1 or not counts["same people"]:
        return counts, np.empty(0), np.empty(0)
    one, two = (r.faces.to_pandas().set_index("time_s")[ANGLES] for r in (whole, other))
    apart = (one - two).dropna()[middle_s:].to_numpy()
    return counts, abs(apart).ravel(), abs(np.diff(apart, axis=0)).max(initial=0)[None]


def main(out):
    found = {"chunks": [], "a later start": []}
    for clip in CLIPS:
        whole = mien.code(clip, out / "whole")
        with in_short_chunks():
            if len(plan.chunk_starts_s(mien.video.Video(clip), mien.Settings(), [])) == 1:
                continue
            found["chunks"].append(compare(whole, mien.code(clip, out / "chunks")))
        found["a later start"].append(
            compare(whole, mien.code(clip, out / "late", start_s=LATER_S))
        )
    print("| against one go | same people | events' F1 | pose, median | largest step, median |")
    for name, own in found.items():
        counts, apart, steps = zip(*own, strict=True)
        total = sum(counts, Counter())
        print(
            f"| {name} | {total['same people']} of {len(own)} "
            f"| {total['both'] / total['either']:.3f} | {np.median(np.concatenate(apart)):.2f}° "
            f"| {np.median(np.concatenate(steps)):.1f}° |"
        )
    with in_short_chunks():
        walkers = mien.code(SHARED / "tracks/pets09_s2l1/video.mp4", out / "chunks", only="body")
    truth = people_footage.true_tracks("pets09_s2l1")
    print(f"IDF1 on PETS in four chunks: {people.score_tracks(walkers, truth):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if sys.argv[1:] else folder))
