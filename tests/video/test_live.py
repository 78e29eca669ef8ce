"""`mien live`, on streams served on loopback. Nothing here depends on how fast the machine is."""

import json
import os
import signal
import subprocess
import sys
import time
from itertools import islice

import cv2
import numpy as np
import pytest

import mien
from benchmarks.live_servers import PASSWORD, Camera
from mien import Settings
from mien.errors import MienError
from mien.people.records import BODY_ROW
from mien.pipeline.interpret.stays import Stays
from mien.pipeline.live.persons import Persons
from mien.pipeline.live.session import LiveCoder
from mien.pipeline.warm_up import made_up_frames
from mien.results import Event
from mien.video import Video, frame_queue
from synthetic.clips import write_video

FPS = 30


@pytest.fixture(scope="module")
def pictures(sample):
    return [cv2.resize(frame.to_bgr(), (352, 288)) for frame in Video(sample).frames()]


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(frame_queue, "LONGEST_LAG_S", 600)


def only_result(out):
    (folder,) = out.iterdir()
    for file in folder.rglob("*"):
        assert file.is_dir() or PASSWORD.encode() not in file.read_bytes()
    return mien.load(folder)


def test_a_stream_gives_lines_and_the_result_that_a_file_would(
    patient, pictures, tmp_path, run_mien
):
    with Camera("rtsp", pictures, FPS, speed=10) as camera:
        status, out, err = run_mien("live", camera.url, "-o", tmp_path / "out", "--end", "2.99")
    result = only_result(tmp_path / "out")
    from_file = mien.code(write_video(tmp_path / "a.mp4", pictures[:90], FPS), tmp_path)
    lines = [json.loads(line) for line in out.splitlines()]
    assert (status, result.complete, result.frames.num_rows) == (0, True, 90)
    assert result.faces["yaw_deg"].to_numpy() == pytest.approx(
        from_file.faces["yaw_deg"].to_numpy(), abs=2
    )
    first = {line["action"]: line for line in lines if line["person"] == "1"}
    assert first["present"]["offset_s"] == pytest.approx(89 / FPS)
    assert first["blink"]["apex_s"] in [
        pytest.approx(t, abs=0.05) for t in from_file.events["apex_s"].to_pylist()
    ]
    assert PASSWORD not in out + err


def test_gaps_are_told_and_unobservable_and_giving_up_fails(patient, pictures, tmp_path, run_mien):
    with Camera("http", pictures, FPS, visits=[range(30), range(60, 90)], speed=10) as camera:
        status, out, err = run_mien(
            "live", camera.url, "-o", tmp_path, "--only", "face", "--give-up", 1
        )
    result = only_result(tmp_path)
    gaps = [line for line in map(json.loads, out.splitlines()) if line["action"] == "lost"]
    assert (status, result.complete, result.frames.num_rows) == (1, False, 60)
    assert [gap["onset_s"] for gap in gaps] == pytest.approx(
        [s["start_s"] for s in result.run["lost"]], abs=1e-5
    )
    assert [gap["offset_s"] is None for gap in gaps] == [False, True]
    assert max(result.summary["observable_s"].to_pylist()) == pytest.approx(2, abs=0.01)
    assert "Reconnecting" in err
    assert PASSWORD not in out + err


def test_frames_dropped_by_a_slow_machine_are_told(pictures, tmp_path, run_mien, monkeypatch):
    update, queue = LiveCoder.update, frame_queue.Backlog()
    monkeypatch.setattr("mien.video.live.Backlog", lambda: queue)
    with Camera("rtsp", pictures, FPS) as camera:

        def stall(coder, frame):
            if frame.index == 0 and frame.width == 352:
                while not (queue.dropped or queue.is_closed):
                    time.sleep(0.05)
            return update(coder, frame)

        monkeypatch.setattr(LiveCoder, "update", stall)
        _, out, err = run_mien(
            "live", camera.url, "-o", tmp_path, "--only", "scene", "--give-up", 0
        )
    result = only_result(tmp_path)
    assert frame_queue.DROPPED in out
    assert f"{len(pictures) - result.frames.num_rows} frames were dropped" in err
    assert result.run["lost"][0]["reason"] == frame_queue.DROPPED


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_leaves_a_result(pictures, tmp_path):
    visits = [range(30), [*range(len(pictures))] * 100]
    with (
        Camera("http", pictures, FPS, visits=visits) as camera,
        subprocess.Popen(
            [sys.executable, "-m", "mien", "live", "-o", tmp_path],
            env=os.environ | {"MIEN_SOURCE": camera.url},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as live,
    ):
        assert any(json.loads(line)["action"] == "lost" for line in live.stdout)
        live.send_signal(signal.SIGINT)
        _, err = live.communicate()
    result = only_result(tmp_path)
    assert live.returncode == 0
    assert result.frames.num_rows > 0
    assert (result.folder / "report.html").exists()
    assert "Traceback" not in err
    assert PASSWORD not in err


def test_a_limit_met_late_keeps_what_came_before(
    patient, pictures, tmp_path, run_mien, monkeypatch
):
    update = LiveCoder.update

    def refuse(coder, frame):
        if frame.index == 20:
            raise MienError("Too many faces.")
        return update(coder, frame)

    monkeypatch.setattr(LiveCoder, "update", refuse)
    with Camera("rtsp", pictures[:30], FPS, speed=10) as camera:
        status, _, err = run_mien("live", camera.url, "-o", tmp_path, "--only", "face")
    assert (status, only_result(tmp_path).faces.num_rows) == (1, 20)
    assert "from 0.67 s to the end: Too many faces." in err


def test_a_resting_span_with_no_face_in_it_does_not_cost_the_session(
    patient, pictures, tmp_path, run_mien
):
    with Camera("http", pictures, FPS, speed=10) as camera:
        choices = "--only", "face", "--end", "0.99", "--rest", "20-25"
        status, _, err = run_mien("live", camera.url, "-o", tmp_path, *choices)
    result = only_result(tmp_path)
    assert (status, result.faces.num_rows, result.run["settings"]["rest_s"]) == (0, 30, None)
    assert "rest was found automatically" in err


def test_the_warm_up_reaches_the_face_kernels(tmp_path):
    measurer = LiveCoder(tmp_path, Settings(only="face"), FPS).measurer
    assert len(measurer.update(next(made_up_frames()))["face"].faces) == 1


NEEDED_AFTER_WARM_UP = """
import sys, tempfile
from itertools import islice
from pathlib import Path
from mien import Settings, kernel_cache
from mien.pipeline.live import session
from mien.video import Video

session._warm_up(Settings())
load = kernel_cache._Cache.load_overload
kernel_cache._Cache.load_overload = lambda own, *given: print(own._dispatcher) or load(own, *given)
for video in map(Video, sys.argv[1:]):
    with tempfile.TemporaryDirectory() as draft:
        coder = session.LiveCoder(Path(draft), Settings(), video.fps)
        with coder.measurer:
            for frame in islice(video.frames(), 240):
                coder.update(frame)
"""


def test_no_kernel_is_first_needed_after_the_warm_up(shared):
    """A first session would compile it, and drop the frames that came meanwhile."""
    clips = [shared / "cases" / f"{name}.mp4" for name in ("close_up", "cuts_four", "tiles_two")]
    command = [sys.executable, "-c", NEEDED_AFTER_WARM_UP, *clips]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == ""


def test_a_source_that_cannot_be_opened_leaves_nothing(pictures, tmp_path, run_mien):
    with Camera("rtsp", pictures[:1], FPS) as camera:
        wrong = camera.url.replace(f":{PASSWORD}@", ":wrong@")
        status, _, err = run_mien("live", wrong, "-o", tmp_path / "out", "--only", "scene")
    assert (status, len(err.splitlines())) == (1, 1)
    assert "401" in err
    assert PASSWORD not in err
    assert not (tmp_path / "out").exists()


def test_blinks_are_told_within_a_few_frames_of_their_end(shared, tmp_path):
    coder = LiveCoder(tmp_path, Settings(only="face"), FPS)
    with coder.measurer:
        delays_s = [
            frame.time_s - event.offset_s
            for frame in islice(Video(shared / "faces" / "videos" / "s02e.mp4").frames(), 12 * FPS)
            for event in coder.update(frame)
            if event.action == "blink"
        ]
    assert len(delays_s) >= 3
    assert np.max(delays_s) <= 0.4  # which leaves 0.1 s for the network and the machine


def test_a_stay_outlasts_short_gaps_and_ends_after_a_long_one():
    stays, subject = Stays(), ("1", "in_zone:table")
    inside = {0, 1, 2, 4, 5, 20}
    told = []
    for step in range(22):
        told += [(event.onset_s, event.offset_s) for event in stays.ended(step / 8)]
        if step in inside:
            stays.add(subject, step / 8, step / 8, (step + 1) / 8)
    assert told == [(0, 5 / 8)]
    assert [(event.person, event.action, event.onset_s) for event in stays.ended()] == [
        (*subject, 2.5)
    ]


def test_people_are_named_and_posters_and_bags_are_not():
    persons, keys = Persons(), {}
    for frame in range(90):
        for body, (step_px, face) in enumerate(
            [(0, None), (4, None), (0, 5 if frame > 9 else None)]
        ):
            seen = np.zeros(1, BODY_ROW)[0]
            seen["frame"], seen["time_s"], seen["body"], seen["track"] = (
                frame,
                frame / FPS,
                body,
                body,
            )
            seen["left_px"], seen["width_px"], seen["height_px"] = step_px * frame, 40, 100
            seen["pixels"], seen["motion_energy"] = 3000, step_px / 1000
            keys[("bag", "walker", "sitter")[body]] = persons.with_body(seen, face)
    assert persons.with_face(5) == keys["sitter"]
    keys |= {"poster": persons.with_face(6), "light_change": None}
    events = [Event(key, what, 0, 0, 0) for what, key in keys.items()]
    named = {event.action: event.person for event in persons.confirm(events, {5})}
    assert named == {"walker": "1", "sitter": "2", "light_change": None}
