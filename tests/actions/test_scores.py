"""Guards on the scores that docs/accuracy.md quotes. Each sits a little under today's figure."""

import zipfile

import pandas as pd
import pytest

from benchmarks import action_sides, action_timing, scorer
from benchmarks import actions as benchmark
from mien.actions import Model
from mien.actions.decoding import events_in
from mien.actions.training.classifiers import ActionToLearn
from mien.actions.training.detectors import fit_model
from training import action_clips
from training.action_photographs import UNITS


@pytest.fixture(scope="module")
def work(shared, tmp_path_factory):
    return tmp_path_factory.mktemp("actions")


@pytest.fixture(scope="module")
def court(work):
    return action_clips.court_clips(work)


@pytest.fixture(scope="module")
def model():
    return Model.load().chosen()


def test_blinks_of_people_left_out(court, work, model):
    tracks = [*action_clips.blink_tracks(court).values(), *action_clips.animated_blinks(work)]
    people, events = sorted({clip.who for clip in court}), {}
    for left_out in (people[fold::4] for fold in range(4)):
        kept = [track for track in tracks if track.participant not in left_out]
        own = (model | fit_model([ActionToLearn("blink", "eyes", True)], kept)).chosen(["blink"])
        events |= {c.name: events_in(c.records, own) for c in court if c.who in left_out}
    assert benchmark.event_scores(events)["blink"]["f1"] >= 0.905


def test_the_shipped_model_is_not_stale_on_its_own_training_clips(court, model):
    """No measure of accuracy: it shows that tracking and live decoding still suit the weights."""
    delays_s = []
    in_files = benchmark.event_scores({c.name: events_in(c.records, model) for c in court})
    live = benchmark.event_scores(
        {c.name: benchmark.live_events(c.records, model, delays_s) for c in court}
    )
    for action, (least, least_live) in {
        "blink": (0.9, 0.9),
        "brow_raise": (0.87, 0.87),
        "brow_lower": (0.82, 0.68),
    }.items():
        assert in_files[action]["f1"] >= least and live[action]["f1"] >= least_live
    assert sorted(delays_s)[len(delays_s) * 95 // 100] <= 0.5


def test_talkers_whom_no_weight_was_learned_from(work, model):
    """They did help to choose its thresholds."""
    talkers = action_clips.talkers(work)
    scores = benchmark.frame_scores(talkers, {clip.name: model for clip in talkers})
    assert scores["mean_f1"] >= 0.76
    assert scores["f1"]["smile"] >= 0.83 and scores["f1"]["brow_lower"] >= 0.48
    assert scores["gaze_auc"] >= 0.93 and scores["look_at_camera_f1"] >= 0.93
    assert scores["looks_down_coded_as_closed"] <= 0.03


def test_a_part_of_the_test_photographs(shared):
    labels = pd.read_csv(UNITS / "stills.csv").query("split == 'test'")[:300]
    with zipfile.ZipFile(UNITS / "stills.zip") as archive:
        scores = scorer(UNITS.name).stills(labels, zipfile.Path(archive))
    assert scores["mean_f1"] >= 0.8 and scores["look_at_camera_f1"] >= 0.9


def test_unseen_faces_turn_without_an_event(work, model):
    assert not any(action_timing.turned(model, work, people=10).values())


def test_sides_and_intensities_of_unseen_faces(work):
    rows = pd.DataFrame(action_sides.readings(Model.load(), work, people=3))
    scores = action_sides.scores(rows)
    assert scores["the stronger side is right"] == 1
    assert scores["of those with the right side"] >= 0.95 and scores["found"] >= 0.58
    both = rows[rows.side == ""].groupby("action")[["intensity", "amplitude"]]
    assert both.apply(lambda own: own.intensity.corr(own.amplitude)).mean() >= 0.85


def test_events_of_known_timing_on_unseen_faces(work, model):
    """Closing lids, and the end of a raise, are the likeliest to give a stray event."""
    found = action_timing.timing(model, work, 30, 4)
    assert found["stray"] == []
    right = found["right of 4"].values()
    assert min(right) >= 2 and sum(right) >= 37  # of 40


def test_most_frowns_of_five_millimetres_are_found_without_lines(work, model):
    assert action_timing.frowns(model, work, people=8)[5] >= 4
