"""Facial actions in video, with each person left out of training and of the choice of thresholds.

    python -m benchmarks.actions [--work FOLDER] [--folds N]

Blinks and brows are scored by ../shared/faces/score.py, and labelled frames by
../shared/units/score.py.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import scorer
from mien.actions import LiveDecoder, Model, describe
from mien.actions.decoding import decode, events_in, rest_of
from mien.actions.gaze import shipped_gaze, steady_gaze
from mien.actions.trace import trace_of
from mien.face import FaceTracker
from mien.results import Event
from mien.video import Video
from training.action_clips import FACES, Clip
from training.action_model import Material, gather, held_out_court
from training.action_photographs import SUSTAINED, UNITS, UNSURE
from training.action_thresholds import best_choices, labelled_levels, with_choices

SCORED = ("blink", "brow_raise", "brow_lower")
Events = dict[str, list[Event]]


class HeldOut(NamedTuple):
    """For each clip, by name, a model that owes nothing to its person."""

    court: dict[str, Model]
    talk: dict[str, Model]


def held_out_models(material: Material, folds: int = 23) -> HeldOut:
    """By default each of the court clips' people is a fold. No weight is learned from a talker."""
    court, talkers = material.faces.court, material.talkers
    people = sorted({clip.who for clip in court})
    blinks = [material.blink(without=people[fold::folds]) for fold in range(folds)]
    blinks = [blinks[people.index(c.who) % folds] for c in court] + [material.blink()] * len(
        talkers
    )
    sustained = held_out_court(material, folds) + [material.sustained()] * len(talkers)
    clips = [*court, *talkers]
    levels = labelled_levels(clips, sustained)
    models = {
        clip.name: blink | with_choices(own, best_choices(levels[levels.who != clip.who]))
        for clip, blink, own in zip(clips, blinks, sustained, strict=True)
    }
    return HeldOut(*({clip.name: models[clip.name] for clip in own} for own in (court, talkers)))


def live_events(records: np.ndarray, model: Model, delays_s: list[float]) -> list[Event]:
    """Adds to `delays_s` how long after its end each blink was reported."""
    decoder, events = LiveDecoder(model.chosen(SCORED)), []
    for row in range(len(records)):
        ended = decoder.update(records[row : row + 1])
        delays_s += [records["time_s"][row] - e.offset_s for e in ended if e.action == "blink"]
        events += ended
    return events + decoder.finish()


def _table(events: list[Event]) -> pd.DataFrame:
    columns = ["action", "onset_s", "apex_s", "offset_s"]
    return pd.DataFrame([[getattr(e, name) for name in columns] for e in events], columns=columns)


def event_scores(events: Events) -> dict[str, dict[str, float]]:
    return scorer("faces").score({clip: _table(own) for clip, own in events.items()}, FACES)


def frame_scores(clips: Sequence[Clip], models: dict[str, Model]) -> dict:
    """Gaze is from the line to the camera here, which is what the labels say."""
    pieces = []
    for clip in clips:
        model = models[clip.name]
        trace = trace_of([clip.records], model)
        columns, _, _, lids_down = decode(trace, model, rest_of(trace, model))
        gaze_deg = steady_gaze(trace, lids_down)
        found = {a: columns[f"{a}_score"] for a in SUSTAINED if f"{a}_score" in columns}
        found |= {"gaze_yaw_deg": gaze_deg[:, 0], "gaze_pitch_deg": gaze_deg[:, 1]}
        found["look_at_camera"] = shipped_gaze().at_camera(gaze_deg)
        pieces.append(pd.DataFrame(found).reindex(clip.frames.row[clip.frames.is_unit]))
    found = pd.concat(pieces, ignore_index=True)
    labels = pd.concat([c.frames[c.frames.is_unit] for c in clips], ignore_index=True)
    labels[SUSTAINED] = labels[SUSTAINED].replace(UNSURE, np.nan)
    down = (labels.gaze == "down") & (labels.eyes_closed == 0)
    return scorer(UNITS.name).score(found, labels.drop(columns="eyes_closed")) | {
        "looks_down_coded_as_closed": round(float((found.eyes_closed[down] >= 0.5).mean()), 3)
    }


def scores_of_part(events: Events) -> str:
    """F1, and the count of true cases, over some of the court clips."""
    clips = pd.read_csv(FACES / "clips.csv", index_col="clip")
    blinks, brows = pd.read_csv(FACES / "blinks.csv"), pd.read_csv(FACES / "brows.csv")
    cells = []
    for action in SCORED:
        n: Counter[str] = Counter()
        for clip, found in events.items():
            own = _table([event for event in found if event.action == action])
            if action == "blink":
                n.update(
                    scorer("faces").count_blinks(
                        own, blinks[blinks["clip"] == clip], clips.loc[clip]
                    )
                )
            else:
                n.update(scorer("faces").count_brows(own, brows[brows["clip"] == clip], action))
        true = n["tp"] + n["fn"]
        f1 = f"{2 * n['tp'] / (true + n['tp'] + n['fp']):.2f}" if true else "-"
        cells.append(f"{f1} ({true})")
    return " | ".join(cells)


def print_parts(court: Sequence[Clip], events: Events) -> None:
    clips = pd.read_csv(FACES / "clips.csv", index_col="clip")
    angles = {
        clip.name: np.median(
            np.hypot(*(clip.records[n].astype(float) for n in ("yaw_deg", "pitch_deg")))
        )
        for clip in court
    }
    for name, values, bounds in (
        ("head angle, degrees", angles, (0, 15, 30, 90)),
        ("outer eye corners, px", clips.outer_eye_px, (40, 60, 120, 250)),
        ("frames a second", clips.fps, (10, 20, 31)),
    ):
        for low, high in pairwise(bounds):
            part = {clip: own for clip, own in events.items() if low <= values[clip] < high}
            print(f"| {name}: {low} to under {high} ({len(part)} clips) | {scores_of_part(part)} |")


def print_speed(material: Material) -> None:
    """In CPU time."""
    tracker, frames = FaceTracker(), islice(Video(FACES / "videos" / "s02e.mp4").frames(), 200)
    seen = [(frame, face) for frame in frames for face in tracker.update(frame)]
    describe(*seen[0])
    started = time.thread_time()
    for pair in seen * 5:
        describe(*pair)
    print(f"features: {(time.thread_time() - started) / len(seen) / 5 * 1e3:.3f} ms a face")
    hour = np.resize(np.concatenate([clip.records for clip in material.talkers[:4]]), 108_000)
    hour["frame"], hour["time_s"], hour["track"] = (
        np.arange(len(hour)),
        np.arange(len(hour)) / 30,
        0,
    )
    model, started = Model.load().chosen(), time.process_time()
    trace = trace_of(np.array_split(hour, 50), model)
    decode(trace, model, rest_of(trace, model))
    print(f"decoding: {(time.process_time() - started) / len(hour) * 1e6:.1f} microseconds a frame")


def main(work: Path, folds: int) -> None:
    material = gather(work)
    court, models = material.faces.court, held_out_models(material, folds)
    print("talk:", frame_scores(material.talkers, models.talk))
    print("court frames:", frame_scores(court, models.court))
    events = {clip.name: events_in(clip.records, models.court[clip.name]) for clip in court}
    print("court events:", event_scores(events))
    print("winks:", sum(event.action == "wink" for own in events.values() for event in own))
    delays_s: list[float] = []
    live = {c.name: live_events(c.records, models.court[c.name], delays_s) for c in court}
    print("live:", event_scores(live))
    print(f"blinks reported after {np.median(delays_s):.2f} s; at most {max(delays_s):.2f} s")
    print_parts(court, events)
    print_speed(material)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--folds", type=int, default=23)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().work or Path(scratch), parser.parse_args().folds)
