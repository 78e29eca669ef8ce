"""From pictures of rendered heads to nods, shakes and looks, in a file and live."""

from itertools import islice

import cv2
import numpy as np
import pytest

import mien
from benchmarks import halving
from mien.measures.turns import time_in
from mien.pipeline.live.session import LiveCoder
from mien.results.series import smoothed, within
from mien.video import Frame
from synthetic.clips import write_video
from synthetic.conversation_videos import FPS, TwoHeads, neutral_faces
from synthetic.head_motion import oscillation
from synthetic.rendered_face import RenderedFace

SIZE = (320, 240)


@pytest.fixture(scope="module")
def photograph(portrait):
    return cv2.resize(cv2.imread(str(portrait))[:256, 96:352], None, fx=2, fy=2)


@pytest.fixture(scope="module")
def gesturing(photograph):
    """Three nods of 8° from 0.8 s, two shakes of 12° from 3 s, and from 5 s a shaking camera."""
    face, times_s = RenderedFace(photograph), np.arange(7 * FPS) / FPS
    random = np.random.default_rng(0)
    wall = cv2.resize(random.integers(60, 200, (30, 30, 3), np.uint8), (320, 300))
    pitches, yaws = -8 * oscillation(times_s, 0.8, 2, 3), 12 * oscillation(times_s, 3, 2, 2)
    tops_px = (36 * oscillation(times_s, 5, 2, 3)).round().astype(int)
    pictures = []
    for yaw, pitch, top in zip(yaws, pitches, tops_px, strict=True):
        room = face.draw(
            yaw, pitch, size=(320, 300), at_px=(160, 110), outer_eye_px=64, background=wall
        )
        pictures.append(
            cv2.add(room[top : top + 240], random.integers(0, 4, (240, 320, 3), np.uint8))
        )
    return pictures


def check_gestures(events):
    nod, shake = (event for event in events if event.action in ("nod", "shake"))
    assert [(own.action, own.cycles) for own in (nod, shake)] == [("nod", 3), ("shake", 2)]
    assert (nod.onset_s, shake.offset_s) == pytest.approx((0.8, 4), abs=0.15)
    assert (nod.amplitude_deg, shake.amplitude_deg) == pytest.approx((8, 12), rel=0.25)


def test_a_file_has_the_nod_and_the_shake_but_not_the_cameras(gesturing, tmp_path):
    result = mien.code(write_video(tmp_path / "a.mp4", gesturing, FPS), tmp_path, only="face")
    check_gestures(result.coding.events)
    speeds = result.head_motion.to_pandas().set_index("time_s").speed_deg_s
    assert speeds.loc[5.2:6.4].mean() < 0.3 * speeds.loc[3:4].mean()


def test_so_has_a_stream(gesturing, tmp_path):
    coder, events = LiveCoder(tmp_path, mien.Settings(only="face"), FPS), []
    with coder.measurer:
        for index, picture in enumerate(gesturing):
            events += coder.update(Frame.from_bgr(picture, index, index / FPS))
    check_gestures(events)


def test_a_look_at_the_partner_is_told_from_one_past_them(shared, tmp_path):
    offsets_deg = np.repeat([(0, 0), (20, 0), (0, 0), (0, 18.0)], FPS, axis=0)
    pictures = TwoHeads(*neutral_faces(shared)[1:3]).pictures(smoothed(offsets_deg, 1.5))
    result = mien.code(write_video(tmp_path / "a.mp4", pictures, FPS), tmp_path, only="face")
    far, near = result.faces.to_pandas().groupby("person").x_px.median().sort_values().index
    looks = time_in(result.coding, result.timeline, far, f"look_at:{near}")
    assert np.mean(within(looks, result.timeline.times_s) == ~offsets_deg.any(axis=1)) >= 0.9
    assert not result.coding.events_of(near, f"look_at:{far}")


def test_two_who_face_each_other_before_a_wide_lens_have_mutual_gaze(shared, tmp_path):
    video = write_video(tmp_path / "a.mp4", list(islice(halving.facing_heads(), 45, 105)), 30)
    result = mien.code(video, tmp_path, only="face", focal_length_px=halving.WIDE_FOCAL_PX)
    [row] = (row for row in result.pairs.to_pylist() if row["measure"] == "mutual_gaze")
    assert row["value"] > 0.3
    assert result.faces.to_pandas().gaze_pitch_deg.abs().median() < 10


def test_looks_between_tiles_are_unobservable(shared, tmp_path):
    result = mien.code(shared / "cases/tiles_two.mp4", tmp_path, only="face", end_s=3)
    reasons = {row["measure"]: row["reason"] for row in result.pairs.to_pylist()}
    assert (reasons["mutual_gaze"], reasons["distance"]) == ("other_tile", "other_tile")
    assert not [event for event in result.coding.events if event.action.startswith("look_at:")]
