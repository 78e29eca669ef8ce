import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from mien import MienError
from mien.results import Result
from mien.results.edits.editor import Editor
from mien.results.storage.csvfile import read_csv
from synthetic.made_results import EVENTS, SITTERS, Sitter, blink, make_result

RELAY = (Sitter("1", 160, seen=(0, 4)), Sitter("2", 480, seen=(6, 10)), Sitter("3", 320))


@pytest.fixture
def editor(tmp_path):
    return Editor(make_result(tmp_path / "visit").folder, by="coder")


def onsets(result, person="1", action="blink"):
    return [event.onset_s for event in result.coding.events_of(person, action)]


def first(editor, person="1", action="blink"):
    return editor.result.coding.events_of(person, action)[0]


def saved_count(folder, person, action="blink"):
    rows = read_csv(folder / "summary.csv")
    return next(int(r["count"]) for r in rows if (r["person"], r["action"]) == (person, action))


def rows_of(table):
    return Counter(table["person"].to_pylist())


def renumbered(folder, events=EVENTS):
    """The same recording from a run that numbers the people the other way round."""
    other = {"1": "2", "2": "1"}
    sitters = [replace(s, person=other[s.person], x_px=s.x_px + 6) for s in SITTERS]
    events = [replace(event, person=other[event.person]) for event in events]
    return make_result(folder, sitters=sitters, events=events)


def test_corrections_reach_the_summary_and_leave_the_machines_events(editor):
    folder = editor.result.folder
    machine = (folder / "events.csv").read_bytes()
    editor.reject(first(editor))
    assert saved_count(folder, "1") == 2
    editor.move(first(editor), 2.9, 3.31)
    editor.add("1", "blink", 9, 9.2)
    assert saved_count(folder, "1") == 3
    result = Result(folder)
    assert [
        (e.onset_s, e.offset_s, e.status, e.confidence)
        for e in result.coding.events_of("1", "blink")
    ] == [
        (2.92, 3.32, "moved", 0.55),
        (8, 8.16, "machine", 0.9),
        (9, 9.2, "added", None),
    ]
    assert [event.onset_s for event in result.rejected] == [1]
    assert (folder / "events.csv").read_bytes() == machine
    assert result.machine_events.num_rows == 8
    assert len(list(read_csv(folder / "events_edited.csv"))) == result.events.num_rows == 8
    assert {edit["by"] for edit in json.loads((folder / "edits.json").read_bytes())["edits"]} == {
        "coder"
    }


def test_a_rejected_event_can_be_accepted_after_all(editor):
    event = first(editor)
    editor.reject(event)
    editor.accept(event)
    assert first(editor) == replace(event, status="accepted")
    assert not editor.result.rejected


def test_an_event_added_where_nothing_was_observable_stays_out_of_the_rate(editor):
    editor.add("1", "blink", 6.4, 6.6)
    row = editor.result.summary.to_pylist()[0]
    assert (row["count"], row["count_unobservable"], row["rate_per_min"]) == (4, 1, 20)


def test_edits_follow_people_and_times_through_a_rerun(editor):
    editor.name("1", "child")
    editor.reject(first(editor, "child"))
    editor.add("child", "blink", 9, 9.2)
    shifted = [blink("1", 1.04), blink("1", 3), blink("1", 9.04), blink("2", 1)]
    result = renumbered(editor.result.folder, shifted)
    assert onsets(result, "child") == [3, 9]
    assert onsets(result, "1") == [1]
    assert saved_count(result.folder, "child") == 2
    assert not result.unfit_edits


def test_edits_that_no_longer_fit_are_listed_and_kept(editor):
    editor.reject(first(editor))
    editor.name("2", "parent")
    log = (editor.result.folder / "edits.json").read_bytes()
    result = make_result(editor.result.folder, sitters=SITTERS[:1], events=[blink("1", 3)])
    assert [(u.change.kind, u.why) for u in result.unfit_edits] == [
        ("reject", "there is no such event now"),
        ("name", "nobody is at that place now"),
    ]
    assert (result.folder / "edits.json").read_bytes() == log


def test_a_reviewed_span_keeps_its_events_whatever_a_rerun_finds(editor):
    editor.mark_reviewed(0, 5)
    result = renumbered(editor.result.folder, [blink("1", 2), blink("1", 3), blink("1", 9)])
    assert onsets(result, "2") == [1, 3, 9]
    assert ("2", "smile", 0, 5) in {(s.person, s.what, s.start_s, s.end_s) for s in result.reviewed}


def test_a_merge_reaches_every_table(tmp_path):
    editor = Editor(
        make_result(tmp_path, sitters=RELAY, events=[blink("1", 1), blink("2", 7)]).folder
    )
    editor.merge("1", "2")
    result = Result(tmp_path)
    assert rows_of(result.faces) == rows_of(result.people) == {"1": 200, "3": 250}
    assert onsets(result) == [1, 7]
    assert onsets(result, action="present") == [0, 6]
    assert result.coding.observable("1", "blink") == [(0, 4), (6, 10)]
    assert set(rows_of(result.unobservable)) == {"1"}
    assert set(rows_of(result.summary)) == {"1", "3"}


def test_tracks_that_overlap_for_a_moment_merge_into_one_row_a_frame(tmp_path):
    sitters = [Sitter("1", 160, seen=(0, 5.4)), Sitter("2", 200, seen=(5, 10))]
    editor = Editor(make_result(tmp_path, sitters=sitters, events=[], skeletons=True).folder)
    editor.name("1", "child")
    editor.name("2", "child")
    for table in ("faces", "people", "keypoints"):
        assert editor.result.table(table)["frame"].to_pylist() == list(range(250))
    assert onsets(editor.result, "child", "present") == [0]


def test_two_people_in_view_together_are_not_merged(editor):
    with pytest.raises(MienError, match=r"in view together for 8\.0 s"):
        editor.merge("1", "2")
    assert not (editor.result.folder / "edits.json").exists()


def test_split_swap_and_drop(editor):
    editor.swap("1", "2", 5)
    assert (onsets(editor.result, "1"), onsets(editor.result, "2")) == ([1, 3], [4, 8])
    assert onsets(editor.result, "1", "present") == [0]
    editor.split("2", 7.5)
    assert rows_of(editor.result.faces) == {"1": 250, "2": 138, "2_part2": 62}
    assert onsets(editor.result, "2_part2") == [8]
    editor.drop("1")
    assert (
        set(rows_of(editor.result.people))
        == set(rows_of(editor.result.summary))
        == {"2", "2_part2"}
    )


def test_a_drop_spares_the_rest_of_a_track_that_a_rerun_made_longer(tmp_path):
    sitters = [Sitter("1", 160, seen=(0, 2)), Sitter("2", 160, seen=(2, 10))]
    Editor(make_result(tmp_path, sitters=sitters, events=[]).folder).drop("1")
    result = make_result(
        tmp_path, sitters=[Sitter("1", 160)], events=[blink("1", 1), blink("1", 5)]
    )
    assert onsets(result) == [5]
    assert result.coding.observable("1", "blink") == [(2, 10)]


def test_a_rerun_that_joins_two_named_people_is_listed(tmp_path):
    sitters = [Sitter("1", 160, seen=(0, 5)), Sitter("2", 160, seen=(5, 10))]
    editor = Editor(make_result(tmp_path, sitters=sitters, events=[]).folder)
    editor.name("1", "child")
    editor.name("2", "parent")
    result = make_result(tmp_path, sitters=[Sitter("1", 160)], events=[])
    assert [u.why for u in result.unfit_edits] == ["this is now the person named child"]


def test_two_editors_keep_each_others_steps(editor):
    other = Editor(editor.result.folder, by="coder")
    editor.add("1", "blink", 9, 9.2)
    other.add("2", "blink", 9, 9.2)
    assert (saved_count(editor.result.folder, "1"), saved_count(editor.result.folder, "2")) == (
        4,
        2,
    )


@pytest.mark.parametrize(
    ("step", "arguments", "cause"),
    [
        ("add", ("7", "blink", 1, 2), "no person '7'"),
        ("add", ("1", "blink", 2, 1), "must run forward"),
        ("add", ("1", "blink", 9, 99), "within the 0.00 to 10.00 s"),
        ("add", ("1", "blink", np.nan, 2), "must run forward"),
        ("name", ("1", "two\nlines"), "on one line"),
        ("split", ("2", 1), "not in view before"),
        ("swap", ("1", "1", 5), "one person"),
        ("undo", (), "nothing to undo"),
    ],
)
def test_a_bad_step_names_its_cause(editor, step, arguments, cause):
    with pytest.raises(MienError, match=cause):
        getattr(editor, step)(*arguments)


def test_a_damaged_log_is_an_error_and_is_left_alone(editor):
    (editor.result.folder / "edits.json").write_text('{"format": 1, "edits": [{', "utf-8")
    with pytest.raises(MienError, match=r"edits\.json can't be read"):
        editor.add("1", "blink", 9, 9.2)
    assert (editor.result.folder / "edits.json").read_text("utf-8").endswith("[{")


def test_one_action_can_be_reviewed_by_its_bare_name(editor):
    editor.mark_reviewed(0, 5, actions="blink")
    assert {span.what for span in editor.result.reviewed} == {"blink"}


def seconds_present(result):
    rows = result.summary.to_pylist()
    return {row["person"]: row["total_duration_s"] for row in rows if row["action"] == "present"}


def ends(result, person="1", action="blink"):
    return [(e.onset_s, e.offset_s, e.status) for e in result.coding.events_of(person, action)]


def test_an_accepted_stay_follows_a_split_a_swap_and_a_merge(editor):
    editor.accept(first(editor, "1", "present"))
    editor.split("1", 6)
    assert seconds_present(editor.result) == {"1": 6, "1_part2": 4, "2": 8}
    editor.accept(first(editor, "1_part2", "present"))
    editor.merge("1", "1_part2")
    assert ends(editor.result, "1", "present") == [(0, 9.96, "accepted")]
    editor.accept(first(editor, "2", "present"))
    editor.swap("1", "2", 5)
    assert seconds_present(editor.result) == {"1": 10, "2": 8}
    assert (
        editor.result.summary.to_pylist()[4].items()
        >= {"action": "present", "count": 1, "rate_per_min": None}.items()
    )


def test_someone_merged_into_a_reviewed_person_keeps_their_events_and_her_name(tmp_path):
    events = [blink("1", 1), blink("2", 7)]
    editor = Editor(make_result(tmp_path, sitters=RELAY, events=events).folder)
    editor.name("1", "Mother")
    editor.mark_reviewed(0, 10, "Mother", "blink")
    editor.merge("2", "Mother")
    assert ends(editor.result, "Mother") == [(1, 1.16, "accepted"), (7, 7.16, "machine")]
    assert [(s.person, s.start_s, s.end_s) for s in editor.result.reviewed] == [("Mother", 0, 6)]
    assert editor.history[-1].said.startswith("Merged person 2 into Mother.")


def test_one_name_for_two_people_is_announced_and_never_comes_of_an_undo(tmp_path, caplog):
    editor = Editor(make_result(tmp_path, sitters=RELAY, events=[]).folder)
    editor.name("1", "child")
    editor.name("2", "child")
    assert "Merged person 2 with child" in caplog.text
    editor.undo()
    editor.name("child", "parent")
    editor.name("2", "child")
    editor.undo(4)
    assert editor.result.coding.persons == ["2", "3", "child"]
    assert [unfit.why for unfit in editor.result.unfit_edits] == ["someone else is called child"]


@pytest.mark.parametrize("is_accepted", [False, True])
def test_an_event_that_is_touched_is_shortened_and_never_deleted(editor, is_accepted):
    if is_accepted:
        editor.accept(first(editor, "2", "smile"))
    status = "accepted" if is_accepted else "machine"
    editor.add("2", "smile", 7.88, 8.04)
    assert "The smile at 0:06.00 is shortened. Count of smile for person 2: 1 → 2." in (
        editor.history[-1].said
    )
    editor.move(editor.result.coding.events_of("2", "smile")[1], 7.6, 8.04)
    assert ends(editor.result, "2", "smile") == [(6, 7.56, status), (7.6, 8.04, "added")]
    with pytest.raises(MienError, match=r"lie inside the smile from 6\.00"):
        editor.add("2", "smile", 6.4, 6.6)
    with pytest.raises(MienError, match=r"cover the smile from 7\.60"):
        editor.move(first(editor, "2", "smile"), 6, 9)


def test_a_pilots_cut_off_events_give_way_to_the_whole_ones(tmp_path):
    cut_off, whole = (blink("1", 1, length_s, action="smile") for length_s in (0.96, 4))
    pilot = make_result(tmp_path, seconds=2, sitters=SITTERS[:1], events=[cut_off])
    editor = Editor(pilot.folder)
    editor.mark_reviewed(0, 60)
    with pytest.raises(MienError, match=r"outside the 0\.00 to 2\.00 s"):
        editor.mark_reviewed(3, 60)
    result = make_result(tmp_path, sitters=SITTERS[:1], events=[whole, blink("1", 7)])
    assert ends(result, "1", "smile") == [(1, 5, "accepted")]
    assert (seconds_present(result), onsets(result)) == ({"1": 10}, [7])
    assert {(span.start_s, span.end_s) for span in result.reviewed} == {(0, 2)}


def test_accepted_events_stay_accepted_in_a_trimmed_result(editor):
    editor.mark_reviewed(0, 10)
    events = [blink("1", 1), blink("1", 4, 0.56, action="brow_raise")]
    result = make_result(editor.result.folder, seconds=4.6, events=events)
    assert not result.rejected
    assert ends(result, "1", "brow_raise") == [(4, 4.56, "accepted")]
    assert ends(result, "1", "present") == [(0, 4.56, "accepted")]
    assert {unfit.why for unfit in result.unfit_edits} == {"that time was not coded"}


def test_an_accepted_blink_is_not_also_a_closure(editor):
    editor.accept(first(editor))
    closures = [replace(e, action="eyes_closed") for e in EVENTS if e.action == "blink"]
    result = make_result(editor.result.folder, events=closures)
    assert (onsets(result), onsets(result, action="eyes_closed")) == ([1], [3, 8])


def test_any_edit_can_be_undone_and_redone(editor):
    editor.reject(first(editor))
    editor.add("1", "blink", 9, 9.2)
    editor.move(editor.result.coding.events_of("1", "blink")[-1], 9, 9.4)
    editor.undo(1)
    assert onsets(editor.result) == [1, 3, 8, 9]
    editor.undo(2)
    assert onsets(editor.result) == [1, 3, 8]
    editor.redo()
    editor.redo()
    assert ends(Result(editor.result.folder))[::2] == [(3, 3.16, "machine"), (9, 9.4, "added")]
    with pytest.raises(MienError, match="nothing to redo"):
        editor.redo()


def test_looks_follow_the_person_who_is_looked_at(tmp_path):
    looks = [blink("1", onset_s, action="look_at:2") for onset_s in (3, 8)]
    editor = Editor(make_result(tmp_path, events=looks).folder)
    editor.reject(looks[0])
    editor.split("2", 5)
    editor.name("2_part2", "parent")
    assert onsets(editor.result, "1", "look_at:parent") == [8]
    again = [blink("2", onset_s, action="look_at:1") for onset_s in (3, 8)]
    result = renumbered(tmp_path, [replace(look, person="1") for look in again])
    assert [e.action for e in result.coding.events if e.action != "present"] == ["look_at:parent"]


def test_numpy_numbers_and_rows_of_tables_are_taken(editor):
    rows = [row for row in editor.result.events.to_pylist() if row["action"] == "blink"]
    editor.reject(rows[0])
    editor.move(SimpleNamespace(**rows[1] | {"person": 1.0}), np.float32(2.92), np.int64(4))
    editor.mark_reviewed(np.int64(0), np.float32(5), np.int64(1), np.array(["blink"]))
    editor.split(np.str_("1"), np.float32(6))
    assert ends(Result(editor.result.folder)) == [(2.92, 4, "moved")]
    with pytest.raises(MienError, match="number of seconds"):
        editor.add("1", "blink", "1.0", 2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"start_s": 1.0', '"start_s": "1.0"', "edit 1, start_s has '1.0' where a number without"),
        ('"start_s": 1.0', '"start_s": NaN', "start_s has nan"),
        ('"start_s"', '"Start"', "Start is not a field"),
        ('["blink"]', '"blink"', "where a list belongs"),
        ('"actions": ["blink"], ', "", "'actions' is missing"),
    ],
)
def test_a_log_that_was_changed_by_hand_names_the_fault(editor, old, new, cause):
    editor.reject(first(editor))
    path = editor.result.folder / "edits.json"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(MienError, match=cause):
        Result(path.parent)


def test_another_recording_under_the_same_name_gets_none_of_the_edits(editor):
    folder, other = editor.result.folder, {"input": {"sha256": "1" * 64}}
    editor.name("1", "child")
    assert make_result(folder, run=other).coding.persons == ["1", "2"]
    Editor(folder).name("2", "stranger")
    assert make_result(folder).coding.persons == ["2", "child"]
    Editor(folder, "coder").name("2", "parent")
    assert make_result(folder, run=other).coding.persons == ["1", "stranger"]


def test_a_pilots_edge_cuts_no_event_short_however_it_was_edited(tmp_path):
    actions = ("smile", "brow_raise", "brow_lower", "eyes_closed")
    cut_off = [blink("1", 1, 0.96, action=action) for action in actions[:2]]
    editor = Editor(make_result(tmp_path, seconds=2, sitters=SITTERS[:1], events=cut_off).folder)
    editor.accept(cut_off[0])
    editor.move(cut_off[0], 0.8, 1.96)
    editor.move(cut_off[1], 1, 1.4)
    editor.add("1", "brow_lower", 1.2, 1.96)
    editor.mark_reviewed(0, 2)
    whole = [replace(blink("1", 1, 4, action=action), apex_s=1.8) for action in actions]
    result = make_result(tmp_path, sitters=SITTERS[:1], events=whole)
    assert [ends(result, "1", action) for action in actions] == [
        [(0.8, 5, "moved")],
        [(1, 1.4, "moved")],
        [(1.2, 5, "added")],
        [(1, 5, "machine")],
    ]


def test_undoing_a_judgement_in_a_reviewed_span_leaves_the_event_standing(editor):
    editor.accept(EVENTS[0])
    editor.move(EVENTS[1], 2.92, 3.2)
    editor.mark_reviewed(0, 5)
    editor.undo(1)
    assert "nothing has changed" in editor.tables.edits[-1].said
    editor.undo(2)
    assert ends(editor.result)[:2] == [(1, 1.16, "accepted"), (3, 3.16, "accepted")]
