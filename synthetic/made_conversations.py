"""Results of two people with known speech, smiles and movement, written by Mien's own writers."""

from itertools import product
from pathlib import Path

import numpy as np

from mien.pipeline import source
from mien.results import Coding, Event, Result, Span, Timeline
from mien.results.series import smoothed
from mien.results.storage.columns import Labels, TableWriter
from mien.results.storage.folder import drafting, edit_lock, publish
from mien.results.storage.writer import summarise_draft, write_coding

WHATS = ("blink", "smile", "speaking", "nod", "movement", "head_pose", "present")
FPS, SECONDS = 25, 60


def restless(seed, count=SECONDS * FPS, fps=FPS):
    """Bursts of movement between rests, from 0 to about 1."""
    noise = np.random.default_rng(seed).normal(size=count)
    return np.maximum(smoothed(noise, 0.15 * fps) * np.sqrt(0.15 * fps), 0)


def during(person, action, start_s, end_s):
    """An event that fills the half-open time."""
    return Event(
        person, action, start_s, round((start_s + end_s) / 2, 2), round(end_s - 1 / FPS, 6)
    )


def make_conversation(
    folder, *, movement, events=(), hidden=(), size=1.0, wrists=None, video=None, run=None
):
    """Persons 1 and 2 sit 3 body widths apart. `movement` is (2, frames); `hidden` has `Span`s.

    `size` scales the people in the picture. With `wrists`, the confidence in them in each frame,
    each person circles their hands at half a body width a second.
    """
    folder, frames = Path(folder), np.arange(np.shape(movement)[1])
    timeline = Timeline.of(frames, (frames / FPS).round(6), FPS)
    end_s = len(frames) / FPS
    coding = Coding([*events, *(during(person, "present", 0, end_s) for person in "12")])
    for person, other in ("12", "21"):
        for what in (*WHATS, f"look_at:{other}"):
            lost = [span for span in hidden if (span.person, span.what) == (person, what)]
            edges_s = [
                0,
                *(time_s for span in lost for time_s in (span.start_s, span.end_s)),
                end_s,
            ]
            seen = zip(edges_s[::2], edges_s[1::2], strict=True)
            coding.spans.extend([*lost, *(Span(person, what, *own) for own in seen)])
    signals = ("face", "body", "speech", "looks", "head_gestures", "measures")
    described = {
        "width": 640,
        "height": 360,
        "fps": FPS,
        "lost": [],
        "settings": {"zones": {}, "excluded": {}},
        "input": {"sha256": folder.name},
        "versions": {"mien": "0"},
        "signals": {name: {"version": 1, "folder": f"private/measured/{name}"} for name in signals},
    }
    with drafting(folder) as draft:
        _write_tables(draft, timeline, np.transpose(movement).ravel(), size, wrists)
        write_coding(draft, coding, timeline, described | (run or {}))
        if video is not None:
            source.write_source(draft, source.describe(video, folder))
        with edit_lock(folder):
            publish(draft, folder, summarise_draft(draft, folder).run)
    return Result(folder)


def _write_tables(draft, timeline, movement, size, wrists):
    who, one = np.tile([0, 1], len(timeline.frames)), np.ones(len(movement))
    width_px = 100 * size * one
    x_px = 320 + (who - 0.5) * 3 * width_px
    keys = {"frame": timeline.frames.repeat(2), "time_s": timeline.times_s.repeat(2)}
    keys["person"] = Labels(who, ["1", "2"])
    place = {"x_px": x_px, "y_px": 150 * one, "left_px": x_px - width_px / 2, "top_px": 50 * one}
    place |= {"width_px": width_px, "height_px": 2 * width_px}
    face = {"z_mm": 2100 / size * one, "focal_px": 500 * one, "blink_score": 0 * one}
    face |= {"left_eye_opening": 0.3 * one, "right_eye_opening": 0.2 * one, "smile_score": 0 * one}
    face |= {"smile_intensity": one, "smile_left": 1.2 * one, "smile_right": 0.8 * one}
    face["expressivity"] = one
    body = {"stature_px": 4 * width_px, "motion_energy": movement * width_px**2 / (640 * 360)}
    tables = {
        "faces": place | face,
        "people": place | body,
        "head_motion": {"speed_deg_s": 20 * movement},
    }
    if wrists is not None:
        joints = tables["keypoints"] = {}
        for side, (axis, wave) in product(("left", "right"), (("x", np.cos), ("y", np.sin))):
            joints[f"{side}_shoulder_{axis}_px"] = shoulder_px = place[f"{axis}_px"]
            joints[f"{side}_wrist_{axis}_px"] = shoulder_px + width_px / 2 * wave(keys["time_s"])
            joints[f"{side}_wrist_confidence"] = np.repeat(wrists, 2)
    for name, columns in tables.items():
        with TableWriter(draft / f"{name}.parquet") as table:
            table.write(keys | columns)
