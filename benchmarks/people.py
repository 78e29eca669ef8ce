"""Who is found, and who is who: `python -m benchmarks.people [PART...]`.

The parts are tracks, sway, eye_level, counts, calls, neighbours and stays; the default is all.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mien
from benchmarks import SHARED, people_footage, scorer
from benchmarks.scene_changes import LOBBY_PASSERS, LOBBY_SWITCHES
from mien.results.storage.columns import numpy_columns
from mien.video import Video

# The better of the two baselines in ../shared/tracks.
BASELINES = {"pets09_s2l1": 0.442, "caviar_walk3": 0.342, "caviar_rest_in_chair": 0.0}
ROOM_VISITS_S = [(6, 20), (23, 45), (51, 70), (75, 87), (93, 120), (124, 136)]
CALL_S = 8.0
# The linker's weights were chosen on the arrangements 0 to 6.
EYE_LEVEL_SEEDS = range(10, 15)


def score_tracks(result: mien.Result, truth: np.ndarray) -> float:
    rows = numpy_columns(result.people)
    box = [rows[f"{name}_px"] for name in ("left", "top", "width", "height")]
    tracks = np.column_stack([rows["frame"] + 1, rows["person"].astype(int), *box])
    return scorer("tracks").idf1(tracks, truth)


def identity_f1(sequence: str, out: Path, only: str | None = "body") -> float:
    result = mien.code(SHARED / "tracks" / sequence / "video.mp4", out / sequence, only=only)
    return score_tracks(result, people_footage.true_tracks(sequence))


def eye_level_f1(out: Path, seed: int = 0) -> float:
    video, truth = people_footage.eye_level(out / f"eye_level_{seed}.mp4", seed)
    return score_tracks(mien.code(video, out, only="body"), truth)


def call_scores(
    clips: list[Path], out: Path, seconds: float = CALL_S
) -> list[tuple[int, float, float]]:
    """For each tile of a call: its persons, the share of frames with movement, and the correlation
    of that motion energy with the clip's own."""
    video, columns = people_footage.call(clips, out / f"call_{len(clips)}.mp4", seconds)
    result, scores = mien.code(video, out, only="body"), []
    rows, count = result.people.to_pandas(), len(result.timeline.frames)
    width, height = people_footage.TILE_PX
    tiles = rows.x_px // width + columns * (rows.y_px // height)
    for number, clip in enumerate(clips):
        alone = mien.code(clip, out / "alone", only="body", end_s=seconds).people.to_pandas()
        own = rows[tiles == number]
        tiled, single = (t.groupby("frame").motion_energy.max() for t in (own, alone))
        scores.append((own.person.nunique(), tiled.count() / count, tiled.corr(single)))
    return scores


def neighbour_scores(clips: list[Path], out: Path, seconds: float = CALL_S) -> tuple[int, float]:
    """For two close-ups in one picture: the persons, and the share of frames with movement."""
    video = people_footage.side_by_side(clips, out / f"beside_{clips[0].name}", seconds)
    result = mien.code(video, out, only="body")
    rows = result.people.to_pandas().dropna(subset="motion_energy")
    sides = rows.groupby(rows.x_px > people_footage.TILE_PX[0] / 2).frame.nunique()
    return len(result.coding.persons), sides.sum() / (2 * len(result.timeline.frames))


def talk_clips() -> list[Path]:
    return sorted((SHARED / "units/talk").glob("*.mp4"))


def events(clip: str, action: str, out: Path, only: str | None = "body") -> list[dict]:
    table = mien.code(SHARED / "clips" / f"{clip}.mp4", out, only=only).events
    return [event for event in table.to_pylist() if event["action"] == action]


def tracks(out: Path) -> None:
    for sequence, baseline in BASELINES.items():
        print(f"{sequence:21} IDF1 {identity_f1(sequence, out):.3f}   baseline {baseline:.3f}")


def sway(out: Path) -> None:
    for sequence in ("pets09_s2l1", "caviar_walk3"):
        video, truth = people_footage.swaying(sequence, out / f"{sequence}_swaying.mp4")
        score = score_tracks(mien.code(video, out, only="body"), truth)
        print(f"{sequence:21} IDF1 {score:.3f} under a sway")


def eye_level(out: Path) -> None:
    print("eye level, IDF1", *(f"{eye_level_f1(out, seed):.3f}" for seed in EYE_LEVEL_SEEDS))


def counts(out: Path) -> None:
    for clip in talk_clips():
        print(clip.stem, len(mien.code(clip, out, only="face,body").coding.persons), "person(s)")
    for scene in ("highway", "traffic"):
        result = mien.code(SHARED / "scenes" / scene / "video.mp4", out / scene, only="body")
        print(scene, len(result.coding.persons), "person(s)")


def calls(out: Path) -> None:
    clips = [clip for clip in talk_clips() if round(Video(clip).fps) == 30]
    for size in (2, 4, 9):
        print(f"call of {size}: persons, share measured, correlation")
        for persons, measured, correlation in call_scores(clips[:size], out):
            print(f"  {persons} {measured:.2f} {correlation:.2f}")


def neighbours(out: Path) -> None:
    clips = talk_clips()
    pairs = zip(clips[::2], clips[1::2], strict=False)
    persons, measured = np.transpose([neighbour_scores(list(pair), out) for pair in pairs])
    print(f"two close-ups in one picture: two persons in {sum(persons == 2)} of {len(persons)}")
    print("  share measured", *np.sort(measured).round(2), f"mean {measured.mean():.2f}")


def stays(out: Path) -> None:
    found = events("room_one_by_one", "present", out)
    print("room, true   ", ", ".join(f"{a}-{b}" for a, b in ROOM_VISITS_S), "s")
    print("room, present", ", ".join(f"{e['onset_s']}-{e['offset_s']}" for e in found), "s")
    print(f"lobby, true: switches at frames {LOBBY_SWITCHES}, people at {LOBBY_PASSERS}")
    for action in ("light_change", "present"):
        found = events("lobby_lights", action, out)
        print(f"lobby, {action}", [(e["onset_frame"], e["offset_frame"]) for e in found])


def main() -> None:
    every = tracks, sway, eye_level, counts, calls, neighbours, stays
    parts = {part.__name__: part for part in every}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
