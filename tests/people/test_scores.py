"""Scores on the shared videos must not drop."""

import numpy as np
import pytest

import mien
from benchmarks import people


@pytest.mark.parametrize(
    ("sequence", "only", "least"),
    [("pets09_s2l1", "scene", 0.78), ("pets09_s2l1", None, 0.78), ("caviar_walk3", None, 0.7)],
)
def test_identities(shared, tmp_path, sequence, only, least):
    assert people.identity_f1(sequence, tmp_path, only) >= least


def test_the_room_has_six_visits(shared, tmp_path):
    stays = people.events("room_one_by_one", "present", tmp_path)
    assert [stay["person"] for stay in stays] == list("123456")
    found = [(stay["onset_s"], stay["offset_s"]) for stay in stays]
    np.testing.assert_allclose(found, people.ROOM_VISITS_S, atol=1.5)


@pytest.mark.parametrize("clip", ["clips/talking_head.mp4", "faces/videos/s16a.mp4"])
def test_the_scene_half_alone_has_one_person_for_a_sitter(shared, tmp_path, clip):
    result = mien.code(shared / clip, tmp_path, only="scene")
    assert result.coding.persons == ["1"]
    assert result.people["frame"].to_pylist() == result.timeline.frames.tolist()


@pytest.mark.parametrize("only", ["scene", None])
def test_neither_a_light_switch_nor_flowers_make_a_person(shared, tmp_path, only):
    stays = people.events("lobby_lights", "present", tmp_path, only)
    for first, last in people.LOBBY_SWITCHES:
        assert not [
            s for s in stays if s["onset_frame"] <= last + 25 and s["offset_frame"] >= first
        ]
    for frame in people.LOBBY_PASSERS:
        assert [s for s in stays if s["onset_frame"] <= frame <= s["offset_frame"]]
