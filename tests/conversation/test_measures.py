"""measures.csv, pairs.csv and turns.csv, of conversations whose contents are known."""

import numpy as np
import pytest

import mien
from mien.formats.selection import ExportSelection
from mien.measures import synchrony_over_time
from mien.measures.recording import sample
from mien.measures.synchrony import Windows, grand_average
from mien.results import Span
from mien.results.edits.editor import Editor
from synthetic.made_conversations import during, make_conversation, restless
from synthetic.made_studies import read_table

MOVEMENT = np.array([restless(0), np.roll(restless(0), 15)])
EVENTS = [
    *(during("1", "speaking", *span) for span in [(0, 8), (10, 20), (39, 50)]),
    *(during("2", "speaking", *span) for span in [(12, 13), (20.4, 40)]),
    during(None, "speech", 56, 60),
    *(during("1", "blink", s, s + 0.2) for s in (1, 2, 3, 9, 30)),
    during("1", "smile", 0, 12),
    during("2", "smile", 6, 36),
    during("1", "look_at:2", 0, 30),
    during("2", "look_at:1", 24, 60),
]
CHANNELS = {"speakers": {"1": {"channel": 0}, "2": {"channel": 1}}}


def values(table, key="value", **wanted):
    rows = [r for r in table.to_pylist() if ({"episode": "whole"} | wanted).items() <= r.items()]
    return {row["measure"]: row[key] for row in rows}


def holds(found, **expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01)


def made(folder, **changes):
    return make_conversation(folder / "out", **{"movement": MOVEMENT, "events": EVENTS} | changes)


@pytest.mark.parametrize("size", [1, 0.5])
def test_a_persons_measures_do_not_depend_on_their_size_in_the_picture(tmp_path, size):
    holds(
        values(made(tmp_path, size=size).measures, person="1"),
        motion_energy=MOVEMENT[0].mean(),
        head_speed=20 * MOVEMENT[0].mean(),
        eye_opening=0.25,
        expressivity=1,
        asymmetry=0.2,
        looking_share=0.5,
    )


@pytest.mark.parametrize(("sure_s", "expected"), [(60, 0.5), (20, 0.5), (10, None), (0, None)])
def test_hand_speed_needs_wrists_that_are_often_sure(tmp_path, sure_s, expected):
    wrists = np.where(np.arange(MOVEMENT.shape[1]) < sure_s * 25, 0.85, 0.7)
    measures = made(tmp_path, wrists=wrists).measures
    found = values(measures, person="1")["hand_speed"]
    assert (found and round(found, 2)) == expected
    assert expected or values(measures, "reason", person="1")["hand_speed"] == "hands_unseen"


def test_five_frames_a_second_give_no_motion_energy(tmp_path, monkeypatch):
    monkeypatch.setattr("synthetic.made_conversations.FPS", 5)
    measures = made(tmp_path, movement=MOVEMENT[:, ::5], events=[]).measures
    assert values(measures, person="1")["motion_energy"] is None
    assert values(measures, "reason", person="1")["motion_energy"] == "low_frame_rate"


def test_speech_splits_rates_and_makes_turns(tmp_path):
    result = made(tmp_path)
    holds(
        values(result.measures, person="1"),
        speaking_share=29 / 60,
        turn_rate=2,
        turn_s=15.5,
        pause_s=2,
        blink_rate_speaking=60 * 3 / 29,
        blink_rate_listening=60 / (18.6 + 4),
    )
    turns = [list(row.values()) for row in read_table(result.folder / "turns.csv")]
    assert turns == [
        ["1", "0.0", "20.0", "1", "2.0", ""],
        ["2", "20.4", "40.0", "0", "0.0", "0.4"],
        ["1", "39.0", "50.0", "0", "0.0", "-1.0"],
        ["", "56.0", "60.0", "0", "0.0", ""],
    ]


def test_a_pairs_measures(tmp_path):
    result = made(tmp_path, run=CHANNELS)
    pairs = result.pairs
    holds(values(pairs), shared_smiling=0.1, mutual_gaze=0.1, overlap=2 / 60, turn_gap_s=-0.3)
    holds(values(pairs, "chance"), shared_smiling=0.2 * 0.5, mutual_gaze=0.5 * 0.6)
    assert values(pairs)["synchrony_lag_s"] == pytest.approx(0.6, abs=0.03)
    assert values(pairs, "reason")["smile_synchrony"] == "no_variation"
    a, b, measure, times_s, curve, chance = synchrony_over_time(result)[0]
    assert (a, b, measure, len(times_s)) == ("1", "2", "synchrony", 3)
    assert (curve.mean(), chance) == pytest.approx(
        (values(pairs)["synchrony"], values(pairs, "chance")["synchrony"])
    )


def test_overlap_on_one_channel_is_empty_and_not_zero(tmp_path):
    pairs = made(tmp_path).pairs
    assert (values(pairs)["overlap"], values(pairs, "reason")["overlap"]) == (None, "one_channel")


def test_what_cannot_be_observed_is_empty_with_its_reason(tmp_path):
    hidden = [Span(person, "speaking", 0, 60, "no_sound") for person in "12"]
    result = made(tmp_path, events=EVENTS[6:], hidden=hidden)
    for table, names in (
        (result.measures, ["speaking_share", "turn_rate", "blink_rate_listening"]),
        (result.pairs, ["overlap", "turn_gap_s"]),
    ):
        assert {(values(table)[n], values(table, "reason")[n]) for n in names} == {
            (None, "no_sound")
        }


@pytest.mark.parametrize("meanwhile", [[], [during(None, "speech", 8, 10)]])
def test_a_turn_goes_on_with_no_pause_while_the_mouth_is_hidden(tmp_path, meanwhile):
    result = made(
        tmp_path, events=EVENTS + meanwhile, hidden=[Span("1", "speaking", 8, 10, "covered")]
    )
    assert result.turns["pauses"].to_pylist() == [0] * 4


def test_a_moment_of_nobodys_voice_ends_no_turn(tmp_path):
    events = [EVENTS[0], during(None, "speech", 8, 8.4), during("1", "speaking", 8.4, 12)]
    [turn] = made(tmp_path, events=events).turns.to_pylist()
    assert (turn["end_s"], turn["pauses"]) == (12, 0)


def test_a_bystanders_speech_is_no_pause_of_a_participants(tmp_path):
    result = made(tmp_path, events=[*EVENTS[:2], during("2", "speaking", 8.4, 9.6)])
    selection = ExportSelection(result, {"mother": ["1"]})
    turns = sample(result, selection.coding, selection.persons).turns
    assert [(turn.person, turn.pauses) for turn in turns] == [
        ("mother", []),
        (None, []),
        ("mother", []),
    ]


def test_turns_with_no_silence_between_give_no_gap_on_one_channel(tmp_path):
    pairs = made(tmp_path, events=[EVENTS[0], during("2", "speaking", 8, 20)]).pairs
    assert values(pairs, "reason")["turn_gap_s"] == "one_channel"


def test_turns_that_may_have_overlapped_do_not_lengthen_the_gap(tmp_path):
    edges_s = [("1", 0, 8), ("2", 8, 16), ("1", 16, 24), ("2", 25, 30)]
    events = [during(person, "speaking", *span) for person, *span in edges_s]
    hidden = [Span(p, "speaking", s - 1, s, "unclear_speaker") for p, s in (("2", 8), ("1", 16))]
    result = made(tmp_path, events=events, hidden=hidden)
    assert result.turns["gap_s"].to_pylist() == [None, None, None, 1]
    assert values(result.pairs, "reason")["turn_gap_s"] == "one_channel"


@pytest.mark.parametrize(("unclear_s", "share"), [(6, 0.5), (20, None)])
def test_doubt_during_anothers_turn_inflates_no_share_or_rate(tmp_path, unclear_s, share):
    events = [during("1", "speaking", 0, 30), during("2", "speaking", 30, 60)]
    hidden = [Span("1", "speaking", 30, 30 + unclear_s, "unclear_speaker")]
    found = values(made(tmp_path, events=events, hidden=hidden).measures, person="1")
    assert (found["speaking_share"], found["turn_rate"]) == pytest.approx((share, 1))


def test_episodes_have_rows_of_their_own(tmp_path):
    settings = {"zones": {}, "episodes": {"early": [[0, 20]], "apart": [[0, 5], [50, 55]]}}
    result = made(tmp_path, run={"settings": settings})
    assert values(result.measures, person="1", episode="early")["speaking_share"] == 0.9
    assert values(result.pairs, "window_s", episode="early")["synchrony"] == 16
    assert values(result.measures, "observed_s", person="1", episode="apart")["head_speed"] == 10
    counts = {
        row["episode"]: row["count"]
        for row in result.episode_summary.to_pylist()
        if (row["person"], row["action"]) == ("1", "blink")
    }
    assert counts == {"early": 4, "apart": 3}


def test_the_files_follow_edits(tmp_path):
    folder = made(tmp_path).folder
    Editor(folder).add("2", "speaking", 51, 53.96)
    Editor(folder).name("2", "child")
    mien.load(folder)
    measures = {
        (r["person"], r["measure"]): r["value"] for r in read_table(folder / "measures.csv")
    }
    assert float(measures["child", "speaking_share"]) == pytest.approx(23.6 / 60, abs=1e-3)
    gaze = next(r for r in read_table(folder / "pairs.csv") if r["measure"] == "mutual_gaze")
    assert (gaze["person_a"], gaze["person_b"], gaze["value"]) == ("1", "child", "0.1")


def test_synchrony_is_that_of_the_export_for_rmea(tmp_path):
    result = made(tmp_path)
    mien.export(result, "rmea", tmp_path / "mea.txt", rate=10)
    exported = grand_average(*np.loadtxt(tmp_path / "mea.txt", skiprows=1).T, Windows(300, 50, 100))
    assert values(result.pairs)["synchrony"] == pytest.approx(exported, abs=1e-4)
