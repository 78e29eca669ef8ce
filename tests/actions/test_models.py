"""Models and stored features: choosing actions, adding one, and what earlier releases stored."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien
from mien.actions import RECORD, Features, FeatureWriter, Model
from mien.actions.catalogue import ACTIONS, Action
from mien.actions.decoding import decode, events_in, rest_of
from mien.actions.features.record import REASON_NAMES
from mien.actions.trace import trace_of
from mien.errors import MienError
from synthetic.animated_face import Move
from synthetic.clips import write_video

STORED = Path(__file__).parents[1] / "stored"
FEATURES_1 = STORED / "result_1" / "private" / "measured" / "features"


def rewritten(path, out, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, change(content.decode()) if name == "model.json" else content)
    return out


def test_the_shipped_model_has_every_action_of_the_catalogue():
    model = Model.load()
    assert set(model.actions) == set(ACTIONS)
    assert set(model.chosen().actions) == {name for name, each in ACTIONS.items() if each.default}
    assert model.chosen(["all"]).actions == model.actions
    assert model.chosen(["Brow Raise", "BLINK"]).actions == ["blink", "brow_raise"]
    assert set(model.chosen(["default", "dimple"]).actions) == {*model.chosen().actions, "dimple"}
    with pytest.raises(MienError, match=r"no action 'yawn'.*smile"):
        model.chosen(["yawn"])


@settings(max_examples=12)
@given(st.sets(st.sampled_from(list(ACTIONS)), min_size=1, max_size=6))
def test_an_actions_events_dont_depend_on_which_others_are_coded(scripted, names):
    def timed(events):
        return [(e.action, e.onset_s, e.offset_s, e.side) for e in events if e.action in names]

    alone = events_in(scripted, Model.load().chosen(names))
    assert {event.action for event in alone} <= names
    assert timed(alone) == timed(events_in(scripted, Model.load()))


def test_closures_are_decoded_even_if_nobody_asks_for_them(scripted):
    trace = trace_of([scripted], model := Model.load().chosen(["smile"]))
    lids_down = decode(trace, model, rest_of(trace, model)).lids_down
    assert lids_down[(trace["time_s"] > 6) & (trace["time_s"] < 8.6)].all()
    assert model.chosen(["all"]).actions == ["smile"]


def test_an_action_from_one_file_reaches_tables_report_and_exports(animated, tmp_path):
    Model({"toy": Model.load().detectors["brow_raise"]}).save(tmp_path / "toy.npz")
    video = write_video(
        tmp_path / "a.mp4", animated.pictures([Move("brow_raise", 1, 2)], 3, 10), 10
    )
    ACTIONS.add(Action("toy", (99,), "brows", "#123456", sides=True, model=tmp_path / "toy.npz"))
    try:
        result = mien.code(video, tmp_path, only="face")
        [exported] = mien.export(result, "elan", tmp_path / "a.eaf")
    finally:
        ACTIONS.remove("toy")
    [toy], [raised] = (result.coding.events_of("1", name) for name in ("toy", "brow_raise"))
    assert (toy.onset_s, toy.offset_s) == (raised.onset_s, raised.offset_s)
    assert {"toy_score", "toy_intensity", "toy_left"} <= set(result.faces.column_names)
    assert "#123456" in (result.folder / "report.html").read_text("utf-8")
    assert "toy" in exported.read_text("utf-8")


def test_a_saved_model_gives_the_same_events(scripted, tmp_path):
    Model.load().save(tmp_path / "model")
    assert events_in(scripted, Model.load(tmp_path / "model")) == events_in(scripted, Model.load())


def test_a_model_of_format_1_gives_the_events_that_it_gave(tmp_path):
    """The numbers are those of release 0.1.0, from the same features and model."""
    records = np.concatenate(list(Features(FEATURES_1, [0])))
    then = [
        (0.73333, 0.86667, 1.53337, 0.99986),
        (1.93333, 2.06667, 1.55091, 0.99988),
        (3.13333, 3.26667, 1.64012, 0.99992),
        (0.0, 3.93333, 1.34993, 0.74996),
    ]
    Model.load(STORED / "model_1.npz").save(tmp_path / "again.npz")
    for path in (STORED / "model_1.npz", tmp_path / "again.npz"):
        events = events_in(records, Model.load(path).chosen())
        assert [event.action for event in events] == ["blink"] * 3 + ["smile"]
        now = [(e.onset_s, e.offset_s, e.intensity, e.confidence) for e in events]
        # Intensities are measured from the rest, which is now a mean of nearly equal states.
        assert (abs(np.array(now) - then) <= (1e-4, 1e-4, 5e-3, 1e-4)).all()


def test_a_users_nod_is_not_joined_by_miens(animated, tmp_path):
    path = rewritten(
        STORED / "model_1.npz", tmp_path / "own.npz", lambda s: s.replace('"brow_raise"', '"nod"')
    )

    def nodding(time_s):
        return 0, 8 * np.sin(4 * np.pi * time_s) * (3 < time_s < 4), 0

    pictures = animated.pictures([Move("brow_raise", 1, 2, 1.2)], 5, 15, nodding)
    video = write_video(tmp_path / "a.mp4", pictures, 15)
    for model, onset_s in ((None, 3), (path, 1)):
        [nod] = mien.code(video, tmp_path, only="face", model=model).coding.events_of("1", "nod")
        assert nod.onset_s == pytest.approx(onset_s, abs=0.3)


@pytest.mark.parametrize("name", ["dimple", "lips_part", "wink"])
def test_a_users_action_keeps_its_meaning_under_a_built_in_name(scripted, tmp_path, name):
    """Mien's own are off by default, have no events, and have no detector."""
    path = rewritten(
        STORED / "model_1.npz",
        tmp_path / "own.npz",
        lambda s: s.replace('"brow_raise"', f'"{name}"'),
    )
    raises = [
        e
        for e in events_in(scripted, Model.load(STORED / "model_1.npz"))
        if e.action == "brow_raise"
    ]
    for model in (Model.load(path), Model.load() | Model.load(path)):
        own = [
            replace(e, action="brow_raise")
            for e in events_in(scripted, model.chosen())
            if e.action == name
        ]
        assert len(own) == 2 and [e.apex_s for e in own] == [e.apex_s for e in raises]


def test_a_file_that_is_no_model_is_refused(tmp_path):
    Model.load().save(path := tmp_path / "model.npz")
    for change, cause in [
        (lambda s: s.replace('"warp": 1', '"warp": 0'), "another version"),
        (lambda s: s.replace('"mesh": "', '"mesh": "0'), "another version"),
        (lambda s: s.replace('"threshold"', '"limit"'), "is not a model"),
        (lambda s: s.replace('"whole_face": true', '"whole_face": false'), "is not a model"),
        (lambda s: "[]", "is not a model"),
    ]:
        with pytest.raises(MienError, match=cause):
            Model.load(rewritten(path, tmp_path / "changed.npz", change))
    for content in (b"", b"person,action\n", path.read_bytes()[:-200]):
        path.write_bytes(content)
        with pytest.raises(MienError, match="is not a model"):
            Model.load(path)
    with pytest.raises(MienError, match="no model file"):
        Model.load(tmp_path / "missing.npz")


@pytest.fixture
def stored(scripted, tmp_path):
    records = np.resize(scripted, 5000)
    records["frame"], records["track"] = np.arange(5000), np.arange(5000) % 3
    records["mouth_reason"] = np.arange(5000) % 4
    writer = FeatureWriter(tmp_path)
    for record in np.split(records, 5000):
        writer.add(record)
    writer.close()
    return records[1::3], json.loads((tmp_path / "format.json").read_bytes())


def test_stored_features_come_back_by_track(stored, tmp_path):
    assert np.concatenate(list(Features(tmp_path, [1]))).tobytes() == stored[0].tobytes()
    assert RECORD.itemsize * 30 * 3600 < 80e6


def test_stored_features_are_read_by_their_own_description(stored, tmp_path):
    records, described = stored
    fields = [["extra", "<i2"], *described["fields"][::-1]]
    grown = np.zeros(len(records), [tuple(field) for field in fields])
    for name in RECORD.names:
        grown[name] = len(REASON_NAMES) - 1 - records[name] if "reason" in name else records[name]
    grown.tofile(tmp_path / "1.records")
    changed = described | {"fields": fields, "reasons": described["reasons"][::-1]}
    (tmp_path / "format.json").write_text(json.dumps(changed), encoding="utf-8")
    assert np.concatenate(list(Features(tmp_path, [1]))).tobytes() == records.tobytes()


def test_features_of_another_warp_or_cut_short_are_refused(stored, tmp_path):
    (tmp_path / "1.records").write_bytes(stored[0].tobytes()[:-2])
    with pytest.raises(MienError, match="cut short"):
        list(Features(tmp_path, [1]))
    for change in ({"warp": 0}, {"feature_sets": {"gabor": "0"}}, {"format": 3}):
        (tmp_path / "format.json").write_text(json.dumps(stored[1] | change), encoding="utf-8")
        with pytest.raises(MienError, match="another version"):
            Features(tmp_path, [2])


def test_features_of_format_1_lack_a_set_and_say_so(tmp_path):
    features = Features(shutil.copytree(FEATURES_1, tmp_path / "features"), [0])
    assert features.feature_sets == ["gabor"]
    with pytest.raises(MienError, match="needs the mesh features"):
        trace_of(features, Model.load())
    trace = trace_of(features, model := Model.load(STORED / "model_1.npz"))
    assert np.isnan(trace["gaze_deg"]).all()
    assert np.isfinite(decode(trace, model, rest_of(trace, model)).columns["smile_score"]).all()
