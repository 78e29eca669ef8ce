"""Whole videos with known truth, coded as a user would code them.

    python -m benchmarks.conversation RESULTS [speakers] [mirror] [chance] [looks]

The videos are made from ../shared/units/talk and ../shared/stills, and kept in RESULTS.
"""

import sys
from itertools import combinations, islice, pairwise
from pathlib import Path

import numpy as np

import mien
from benchmarks import SHARED
from benchmarks.talkers import HELD_OUT
from mien.measures.pair import LAG_SIGNIFICANCE, windows_for
from mien.measures.recording import sampled
from mien.measures.synchrony import synchrony
from mien.measures.turns import time_in
from mien.results.series import within
from mien.results.storage.columns import numpy_columns
from mien.speech.voice_activity import RATE_HZ
from synthetic.conversation_videos import (
    FPS,
    TwoHeads,
    neutral_faces,
    pictures_at,
    sound_of,
    tiled,
    write_with_sound,
)

SECONDS, TILE = 14.4, (480, 270)
TIMES_S = np.arange(round(SECONDS * FPS)) / FPS


def coded(folder: Path, name: str, pictures, samples=None, fps=FPS, **settings):
    if not (video := folder / f"{name}.mp4").exists():
        write_with_sound(video, pictures, samples, fps)
    return mien.code(video, folder, **settings)


def person_in_tile(result, tile: int) -> list[str]:
    faces = numpy_columns(result.faces.select(["person", "x_px", "y_px"]))
    tiles = faces["x_px"] // TILE[0] + 2 * (faces["y_px"] // TILE[1])
    return sorted(set(faces["person"][tiles == tile]))


def speakers(folder: Path) -> None:
    """Four turns of 3.6 s. A silent listener's picture runs at a twentieth of its speed."""
    for size, count in ((2, 4), (4, 3)):
        for all_move in (False, True):
            right = heard = 0
            for group in range(count):
                clips, turns = HELD_OUT[size * group :][:size], (TIMES_S // (SECONDS / 4)) % size
                shown_s = [
                    np.where(all_move | (turns == n), TIMES_S, held(TIMES_S, turns == n))
                    for n in range(size)
                ]
                pictures = tiled(*map(pictures_at, clips, shown_s, [TILE] * size))
                own = np.repeat(turns, RATE_HZ // FPS)
                samples = sum(sound_of(clip, SECONDS) * (own == n) for n, clip in enumerate(clips))
                name = f"talk_{size}_{all_move}_{group}"
                result = coded(folder, name, pictures, samples[None], only="speech")
                voice = within(sampled(result).any_voice, TIMES_S)
                for n in range(size):
                    for person in person_in_tile(result, n):
                        spoken = time_in(result.coding, result.timeline, person, "speaking")
                        right += (within(spoken, TIMES_S) & (turns == n)).sum()
                heard += voice.sum()
            print(f"{size} people, all lips move: {all_move}. Right: {right / heard:.3f}")


def held(times_s: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """For each time, one that creeps on from the end of the talker's last turn."""
    last_s = np.maximum.accumulate(np.where(is_own, times_s, 0))
    return last_s + (times_s - last_s) / 20


def mirror(folder: Path) -> None:
    for clip in HELD_OUT[:4]:
        later = (picture[:, ::-1] for picture in pictures_at(clip, TIMES_S, TILE))
        pictures = tiled(pictures_at(clip, TIMES_S + 0.6, TILE), later)
        result = coded(folder, f"mirror_{clip.stem}", pictures)
        left = person_in_tile(result, 0)
        lags = {
            row["measure"]: row["reason"]
            or round(row["value"] * (1 if row["person_a"] in left else -1), 3)
            for row in result.pairs.to_pylist()
            if row["measure"].endswith("_lag_s")
        }
        print(clip.stem, lags)


def chance(folder: Path) -> None:
    recordings = [sampled(mien.code(clip, folder)) for clip in HELD_OUT[:15]]
    random = np.random.default_rng(0)
    for name in ("motion", "head_speed", "smile"):
        series = [
            max(
                (own.between(name, 0, 150) for own in r.people.values()),
                key=lambda v: np.isfinite(v).sum(),
            )
            for r in recordings
        ]
        windows = windows_for(recordings[0], 150)
        for missing in ("none", "a third, scattered", "a third, in the same stretches"):
            tested = passed = lags = leads = 0
            for pair in map(np.array, islice(combinations(series, 2), 100)):
                if missing.endswith("scattered"):
                    pair[random.random(pair.shape) < 1 / 3] = np.nan
                elif missing.endswith("stretches"):
                    pair[:, (np.arange(150) + random.integers(75)) % 75 < 25] = np.nan
                if found := synchrony(*pair, windows):
                    tested, passed = tested + 1, passed + (found.p_value <= 0.05)
                    lags += found.lag_p_value <= LAG_SIGNIFICANCE
                    leads += found.lead_p_value <= 0.05
            print(f"{name}, missing {missing}: {passed} of {tested} pass,", end=" ")
            print(f"{lags} have a lag, and the lead of {leads} passes")


def looks(folder: Path) -> None:
    """The first head holds each direction for 0.8 s: on the partner, or 15° to 30° off."""
    faces = neutral_faces(SHARED)
    misses = [(15, 0), (0, 15), (-15, 0), (0, -15), (30, 0), (15, -15)]
    stops = np.array([own for miss in misses for own in ((0, 0), miss)], float)
    steps = np.arange(len(stops) * 20)
    offsets = np.column_stack(
        [
            np.interp(steps // 20 + (steps % 20 - 16).clip(0) / 4, range(len(stops)), axis)
            for axis in stops.T
        ]
    )
    on, off = ~offsets.any(axis=1), np.hypot(*offsets.T) >= 15
    shares = []
    for number, (looker, partner) in enumerate(pairwise(faces)):
        heads = TwoHeads(looker, partner, (560, 640)[number % 2])
        result = coded(folder, f"looks_{number}", heads.pictures(offsets), only="face")
        looking = np.zeros(len(steps), bool)
        for person, action in result.coding.subjects:
            if action.startswith("look_at:") and person in person_in_tile(result, 0):
                looking |= within(
                    time_in(result.coding, result.timeline, person, action), steps / FPS
                )
        shares.append([(looking == on)[on | off].mean(), looking[on].mean(), looking[off].mean()])
        print(heads.on_partner_deg.round(), np.round(shares[-1], 2))
    print(
        "right {:.3f}; found when on {:.3f}, and when off {:.3f}".format(*np.mean(shares, axis=0))
    )


if __name__ == "__main__":
    (results := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for part in (speakers, mirror, chance, looks):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(results)
