"""Scores on the shared videos must not drop."""

import numpy as np
import pytest

import mien
from benchmarks import conversation, people, people_footage
from synthetic.conversation_videos import pictures_at, tiled, write_with_sound


def test_identities_from_above(shared, tmp_path):
    assert people.identity_f1("caviar_walk3", tmp_path) >= 0.76


def test_identities_in_the_first_crossings_of_pets(shared, tmp_path):
    result = mien.code(shared / "tracks/pets09_s2l1/video.mp4", tmp_path, only="body", end_s=25)
    truth = people_footage.true_tracks("pets09_s2l1")
    assert people.score_tracks(result, truth[truth[:, 0] <= 175]) >= 0.7


def test_identities_at_eye_level(shared, tmp_path):
    # One swap at a crossing moves this by 0.1, and any small change may cause or spare one.
    assert people.eye_level_f1(tmp_path) >= 0.68


@pytest.mark.parametrize("scene", ["highway", "traffic"])
def test_cars_are_nobody(shared, tmp_path, scene):
    result = mien.code(shared / "scenes" / scene / "video.mp4", tmp_path, only="body", end_s=20)
    assert result.coding.persons == []


def test_each_tile_of_a_call_moves_as_its_clip_does_alone(shared, tmp_path):
    clips = [shared / f"units/talk/v{number:02}.mp4" for number in (2, 7, 10, 17)]
    for persons, measured, correlation in people.call_scores(clips, tmp_path, seconds=4):
        assert persons == 1
        assert measured >= 0.95
        assert correlation >= 0.9


@pytest.mark.parametrize("numbers", [(9, 10), (23, 24)])
def test_two_close_ups_in_one_picture_each_have_a_body(shared, tmp_path, numbers):
    clips = [shared / f"units/talk/v{number:02}.mp4" for number in numbers]
    persons, measured = people.neighbour_scores(clips, tmp_path, seconds=4)
    assert persons == 2
    assert measured >= 0.8


def test_close_ups_who_look_alike_keep_their_own_bodies(shared, tmp_path):
    clip, times_s = shared / "units/talk/v06.mp4", conversation.TIMES_S[:200]
    mirrored = (picture[:, ::-1] for picture in pictures_at(clip, times_s, conversation.TILE))
    pictures = tiled(pictures_at(clip, times_s + 0.6, conversation.TILE), mirrored)
    result = mien.code(write_with_sound(tmp_path / "a.mp4", pictures, None), tmp_path)
    rows = result.people.to_pandas().merge(result.faces.to_pandas(), on=["frame", "person"])
    middle_px = conversation.TILE[0]
    assert len(rows) > 1.9 * len(times_s)
    assert ((rows.left_px_y < middle_px) == (rows.x_px_x < middle_px)).all()


def test_the_room_has_six_visits(shared, tmp_path):
    stays = people.events("room_one_by_one", "present", tmp_path)
    assert [stay["person"] for stay in stays] == list("123456")
    found = [(stay["onset_s"], stay["offset_s"]) for stay in stays]
    np.testing.assert_allclose(found, people.ROOM_VISITS_S, atol=1.5)


@pytest.mark.parametrize("clip", ["clips/talking_head.mp4", "faces/videos/s16a.mp4"])
def test_bodies_alone_have_one_person_for_a_sitter(shared, tmp_path, clip):
    result = mien.code(shared / clip, tmp_path, only="body")
    assert result.coding.persons == ["1"]
    assert result.people["frame"].to_pylist() == result.timeline.frames.tolist()


@pytest.mark.parametrize("only", ["body", None])
def test_neither_a_light_switch_nor_flowers_make_a_person(shared, tmp_path, only):
    stays = people.events("lobby_lights", "present", tmp_path, only)
    for first, last in people.LOBBY_SWITCHES:
        assert not [
            s for s in stays if s["onset_frame"] <= last + 25 and s["offset_frame"] >= first
        ]
    for frame in people.LOBBY_PASSERS:
        assert [s for s in stays if s["onset_frame"] <= frame <= s["offset_frame"]]
