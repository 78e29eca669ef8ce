"""Head speed, nods, shakes and looks, from poses that are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.face.pose.camera import Pose
from mien.head.gestures import find_gestures
from mien.head.live import LiveGestures
from mien.head.looks import looks, miss_deg
from mien.head.motion import (
    POSE,
    background_turns,
    head_paths,
    roll_about_sight_deg,
    rotations,
    speed_deg_s,
)
from mien.shots import Framing
from synthetic.head_motion import leaned, oscillation, still_head, turned, with_camera_turns

HEAD = still_head(8)
TIMES_S = HEAD["time_s"]


def paths(pose, background=None):
    fixed = np.zeros((len(pose["time_s"]), 3))
    return [
        p for _, p in head_paths(pose["time_s"], pose, fixed if background is None else background)
    ]


def gestures(pose, background=None):
    return [gesture for path in paths(pose, background) for gesture in find_gestures(path)]


@given(*[st.floats(-80, 80)] * 3)
def test_rotations_are_the_poses(yaw, pitch, roll):
    expected = Pose.from_angles(yaw, pitch, roll, (0.0, 0.0, 0.0)).apply(np.eye(3)).T
    np.testing.assert_allclose(rotations(*np.c_[[yaw, pitch, roll]])[0], expected, atol=1e-6)


def test_a_level_head_at_the_edge_has_no_roll_though_its_pose_does():
    """At a yaw of 90°, equal and opposite pitch and roll cancel."""
    poses = np.array([(-90, 70, -70, -700, 0, 700), (20, 10, 15, 0, 0, 700)], float)
    assert rotations(*poses.T[:3])[0, :, 1] == pytest.approx((0, 1, 0), abs=1e-9)
    rolls_deg = roll_about_sight_deg(dict(zip(POSE, poses.T, strict=True)))
    assert rolls_deg == pytest.approx((0, 15), abs=1e-6)


@given(st.sampled_from(["nod", "shake"]), st.floats(3.5, 20), st.floats(1, 4), st.integers(2, 4))
def test_a_gesture_has_its_time_cycles_and_amplitude(action, size_deg, hertz, cycles):
    swing = size_deg * oscillation(TIMES_S, 2, hertz, cycles)
    [found] = gestures(turned(HEAD, "pitch_deg" if action == "nod" else "yaw_deg", swing))
    assert (found.action, found.cycles) == (action, cycles)
    assert (found.onset_s, found.offset_s) == pytest.approx((2, 2 + cycles / hertz), abs=0.12)
    assert found.amplitude_deg == pytest.approx(size_deg, rel=0.12)


def test_a_swing_to_both_sides_counts_whole_cycles():
    swing = 6 * np.sin(2 * np.pi * np.clip((TIMES_S - 2) * 2, 0, 3))
    [found] = gestures(turned(HEAD, "yaw_deg", swing))
    assert (found.cycles, found.amplitude_deg) == pytest.approx((3, 12), rel=0.05)


def test_someone_who_lies_on_their_side_nods_about_their_own_axis():
    lying = turned(
        HEAD | {"roll_deg": HEAD["roll_deg"] + 90}, "yaw_deg", 8 * oscillation(TIMES_S, 2, 2, 3)
    )
    assert [gesture.action for gesture in gestures(lying)] == ["nod"]


@given(st.floats(4, 20), st.floats(1, 3))
def test_a_look_a_lean_and_a_shaking_camera_are_no_gestures(size_deg, hertz):
    look = np.clip((TIMES_S - 2) / 0.3, 0, 1) - np.clip((TIMES_S - 2.8) / 0.3, 0, 1)
    swing = size_deg * oscillation(TIMES_S, 2, hertz, 3)
    assert not gestures(turned(HEAD, "pitch_deg", -size_deg * look))
    assert not gestures(turned(HEAD, "yaw_deg", size_deg * oscillation(TIMES_S, 2, hertz, 1)))
    assert not gestures(leaned(HEAD, swing))
    assert not gestures(with_camera_turns(HEAD, swing))


def test_a_cameras_known_motion_is_taken_out():
    shake_deg, focal_px = 4 * oscillation(TIMES_S, 0, 1.3, 10), np.full(len(TIMES_S), 800.0)
    motion = np.tile(np.eye(2, 3), (len(TIMES_S), 1, 1))
    motion[:, 1, 2] = 800 * np.radians(np.diff(shake_deg, prepend=0))
    background = background_turns(motion, np.zeros((len(TIMES_S), 2)), focal_px)
    assert speed_deg_s(*paths(with_camera_turns(HEAD, shake_deg), background)).max() < 0.1
    nodding = turned(HEAD, "pitch_deg", 6 * oscillation(TIMES_S, 2, 2, 3))
    [found] = gestures(with_camera_turns(nodding, shake_deg), background)
    assert (found.cycles, found.amplitude_deg) == pytest.approx((3, 6), rel=0.05)


@pytest.mark.parametrize("fps", [12, 25, 60])
def test_speed_is_the_same_at_any_frame_rate(fps):
    head = still_head(8, fps)
    [path] = paths(turned(head, "yaw_deg", 20 * oscillation(head["time_s"], 0, 0.5, 4)))
    assert speed_deg_s(path).mean() == pytest.approx(20, rel=0.05)


def test_nothing_is_followed_across_a_gap_or_a_cut():
    background = np.zeros((len(TIMES_S), 3))
    background[60] = np.nan
    pose = turned(
        HEAD, "yaw_deg", 30.0 * (TIMES_S >= 2) + np.where(abs(TIMES_S - 5) < 0.1, np.nan, 0)
    )
    assert [speed_deg_s(path).max() for path in paths(pose, background)] == [0, 0, 0]


def test_live_tells_each_gesture_once_and_soon():
    head = still_head(30)
    times_s, live, told = head["time_s"], LiveGestures(), []
    head = turned(head, "pitch_deg", 8 * oscillation(times_s, 2, 1, 3))
    head = turned(head, "yaw_deg", 8 * oscillation(times_s, 20, 3, 4))
    found = {"shots": Framing.steady(640, 360)}
    geometry = SimpleNamespace(camera=SimpleNamespace(focal_px=640))
    for time_s, *pose in zip(times_s, *(head[name] for name in POSE), strict=True):
        angles = dict(zip(POSE[:3], pose, strict=False))
        face = SimpleNamespace(**angles, translation_mm=pose[3:], x_px=0, y_px=0, geometry=geometry)
        told += [(time_s, event) for event in live.update(time_s, {"1": face}, found)]
    assert [(event.action, event.cycles) for _, event in told] == [("nod", 3), ("shake", 4)]
    assert all(time_s - event.offset_s < 1.1 for time_s, event in told)
    assert not live.finish()


def test_gaze_has_the_heads_signs():
    offsets_mm = np.array([[-1000, 0, 0], [1000, 0, 0], [0, -500, -500], [-1000, 0, 0]], float)
    misses = miss_deg(np.array([90, 90, 0, 75.0]), np.array([0, 0, 45, 0.0]), offsets_mm)
    assert (misses < 0).tolist() == [True, False, True, False]


@pytest.mark.parametrize(("error_deg", "share_on"), [(0, 1), (10, 1), (15, 0)])
def test_a_lasting_error_of_gaze_is_taken_out_but_a_look_past_is_not(error_deg, share_on):
    yaw_deg = np.repeat([error_deg, error_deg + 16], 100) + np.random.default_rng(0).normal(
        0, 2, 200
    )
    on_target = miss_deg(yaw_deg, np.zeros(200), np.tile([0, 0, -1000.0], (200, 1))) < 0
    assert (on_target[:100].mean(), on_target[100:].mean()) == pytest.approx(
        (share_on, 0), abs=0.02
    )


def test_a_look_lasts_through_a_flicker_but_not_through_missing_time():
    times_s = np.r_[0:50, 80:100] / 25
    on_target = np.ones(70, bool)
    on_target[[10, 11, *range(20, 30), *range(32, 40)]] = False
    assert looks(times_s, times_s + 0.04, on_target) == [(0, 19), (40, 49), (50, 69)]
