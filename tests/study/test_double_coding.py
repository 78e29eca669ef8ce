"""Two coders of one result or study: their agreement, the time drawn for them, their ethogram."""

import pytest

import mien
from mien import MienError
from mien.agreement.consensus import Consensus
from mien.report.server import ReviewServer
from mien.results import Result, spans
from mien.results.edits.editor import Editor
from mien.results.edits.scheme import Code
from mien.study import double_coding
from mien.study.ethogram import read_ethogram
from mien.study.study import Study
from synthetic.made_results import EVENTS, make_result


@pytest.fixture
def folder(tmp_path):
    return make_result(tmp_path / "out" / "visit").folder


def code_blind(folder, by, onsets_s, span=(0, 10), person="1"):
    editor = Editor(folder, by, blind=True)
    for onset_s in onsets_s:
        editor.add(person, "blink", onset_s, onset_s + 0.16)
    editor.mark_reviewed(*span, person, "blink")
    return editor


def tallies(*sides, **choices):
    [row] = mien.agree(*sides, actions=["blink"], **choices).to_pylist()
    return row["compared_s"], row["events_a"], row["events_b"], row["matched"]


def test_only_what_both_reviewed_is_compared(folder, run_mien):
    code_blind(folder, "First", [1, 3, 8])
    code_blind(folder, "Second", [1.04, 4], span=(0, 5))
    assert tallies(folder, coders=("First", "Second")) == (5, 2, 2, 1)
    assert tallies(folder, coders=("machine", "First")) == (9, 3, 3, 3)
    status, out, _ = run_mien("agree", folder, "--coders", "first", "second")
    assert (status, out.splitlines()[1].split()[:5]) == (0, ["blink", "5.0", "2", "2", "1"])
    with pytest.raises(MienError, match="coded by: First, Second"):
        mien.agree(folder, coders=("First", "Third"))


def test_coders_of_different_people_are_not_compared(folder):
    code_blind(folder, "First", [3])
    code_blind(folder, "Second", [3], person="2")
    with pytest.raises(MienError, match="no reviewed time in common"):
        mien.agree(folder, coders=("First", "Second"))


def test_the_machines_unreviewed_events_are_nobodys(folder, tmp_path, caplog):
    other = make_result(tmp_path / "copy").folder
    editors = [Editor(folder, "First"), Editor(folder, "Second"), Editor(other, "Second")]
    for editor in editors:
        editor.accept(EVENTS[0])
    with pytest.raises(MienError, match="no reviewed time in common"):
        mien.agree(folder, coders=("First", "Second"))
    for editor in editors:
        editor.mark_reviewed(0, 2, "1", "blink")
    assert tallies(folder, coders=("First", "Second")) == tallies(folder, other) == (2, 1, 1, 1)
    assert "not independent" in caplog.text


def test_a_studys_coders_are_pooled_over_its_recordings(folder):
    for n in range(6):
        own = make_result(folder.parent / f"visit {n}").folder
        code_blind(own, "First", [1, 3])
        code_blind(own, "Second", [1, 3][: 1 + n % 2])
    [row] = mien.agree(folder.parent, coders=("First", "Second")).to_pylist()
    assert (row["participants"], row["compared_s"], row["matched"]) == (6, 60, 9)
    assert row["kappa_low"] < row["kappa"] < row["kappa_high"]


def test_a_disagreement_counts_as_reviewed_only_once_it_is_settled(folder):
    code_blind(folder, "First", [1, 3])
    code_blind(folder, "Second", [1.08, 5])
    editor, consensus = Editor(folder, "consensus", blind=True), Consensus("First", "Second")
    consensus.begin(editor)
    assert editor.result.coding.observable("1", "blink") == [(0, 3), (3.2, 5), (5.2, 10)]
    for dispute in consensus.state(editor.result)["disputes"]:
        consensus.settle(editor, dispute | {"side": 1})
    consensus.begin(editor)
    assert len(editor.history) == 3
    assert [event.onset_s for event in editor.result.coding.events] == [1.04, 5]
    assert editor.result.coding.observable("1", "blink") == [(0, 10)]


def test_the_time_drawn_is_the_share_asked_for_and_any_of_it_can_be(folder):
    make_result(folder.parent / "longer", seconds=30)
    study = Study(folder.parent)
    draws = [double_coding.draw(study, 0.25, 2, seed) for seed in range(40)]
    assert {sum(map(spans.total_s, drawn.values())) for drawn in draws} == {10}
    assert spans.union(span for drawn in draws for span in drawn["visit"]) == [(0, 10)]


def test_the_studys_ethogram_and_sample_reach_each_review(folder, run_mien, monkeypatch, tmp_path):
    path, states = tmp_path / "boris.tsv", []
    rows = ["Behavior code\tBehavior type\tKey", "reach\tState event\tr", "Smile\tPoint event\t"]
    path.write_text("\n".join(rows), "utf-8")
    monkeypatch.setattr(ReviewServer, "serve_forever", lambda s: states.append(s.review.whole()[1]))
    assert run_mien("review", folder.parent, "--ethogram", path)[0] == 0
    assert run_mien("sample", folder.parent, "--share", 40, "--length", 2)[0] == 0
    assert "there already" in run_mien("sample", folder.parent, "--length", 2)[2]
    for by in ("First", "Second"):
        assert run_mien("review", folder, "--by", by, "--blind", "--no-browser")[0] == 0
    assert spans.total_s(states[1]["assigned"]) == 4
    scheme = Result(folder).codings.scheme
    assert list(scheme.codes.values()) == [Code("reach", "R"), Code("smile", None, True)]
    assert (scheme.own_actions, len(Result(folder).edits)) == ({"reach"}, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("reach,sometimes,r", "line 2: the kind must be state or moment"),
        ("reach,state,r\nwave,state,R", "line 3: the key R is reach's"),
        ("reach,state,r\nReach,state,s", "listed twice"),
        ("reach,state,F1", "one letter or digit"),
    ],
)
def test_a_bad_ethogram_names_its_fault(tmp_path, rows, cause):
    (tmp_path / "e.csv").write_text(f"action,kind,key\n{rows}\n", "utf-8")
    with pytest.raises(MienError, match=cause):
        read_ethogram(tmp_path / "e.csv")


def test_an_ethograms_first_key_is_not_taken_for_a_row_of_units(tmp_path):
    (tmp_path / "e.csv").write_text("action,kind,key\nsigh,state,s\nwave,state,1\n", "utf-8")
    assert read_ethogram(tmp_path / "e.csv") == [Code("sigh", "S"), Code("wave", "1")]


def test_a_coders_view_of_a_result_stands_for_their_coding(folder, tmp_path):
    code_blind(folder, "First", [1, 3, 8])
    code_blind(folder, "Second", [1.04, 4], span=(0, 5))
    result = mien.load(folder)
    first, second = result.coded_by("First"), result.coded_by("Second")
    assert tallies(first, second) == tallies(result, second) == tallies(second) == (5, 2, 2, 1)
    (tmp_path / "c.csv").write_text("person,code,start,end\n1,blink,4,4.2\n", "utf-8")
    assert tallies(second, tmp_path / "c.csv") == (5, 2, 1, 1)
    with pytest.raises(MienError, match="use_for_tables"):
        mien.train(second)


def test_a_blind_coders_view_is_exported_without_the_machines_events(folder, tmp_path):
    code_blind(folder, "Second", [4], span=(0, 5)).use_for_tables("Second")
    [path] = mien.export(mien.load(folder).coded_by("Second"), "elan", tmp_path / "a.eaf")
    assert [(e.action, e.onset_s) for e in mien.read_events(path).events] == [("blink", 4)]
