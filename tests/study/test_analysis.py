"""From a sheet of dyads to tables that a model can be fitted to, plots and a methods paragraph."""

import re
import shutil
import subprocess

import lxml.html
import numpy as np
import pandas as pd
import pytest

import mien
from mien.errors import MienError
from mien.results import Span
from mien.results.edits.editor import Editor
from mien.study.study import write_study
from synthetic.made_conversations import during, make_conversation, restless
from synthetic.made_studies import enrol, read_table, write_sheet

HEADER = "file,participant,role,seat,dyad,condition,episodes,diagnosis,age,note,z score"
EPISODES = "play=0-40; rest=40-60"
GAINS = {"none": 1, "ASD": 0.5}


def make_dyad(folder, number, diagnosis, **changes):
    """The child follows the mother by 0.6 s, and moves half as much with a diagnosis."""
    (video := folder / f"d{number}.mp4").touch()
    own = restless(number)
    movement = [own, GAINS[diagnosis] * (np.roll(own, 15) + 0.2 * restless(100 + number))]
    events = [during("1", "look_at:2", 0, 15), during("1", "speaking", 2, 12)]
    make_conversation(
        folder / "out" / video.stem, movement=movement, events=events, video=video, **changes
    )
    return [
        f"{video.name},M{number},mother,left,D{number},calm,{EPISODES},,{30 + number},,-1.5",
        f"{video.name},C{number},child,right,D{number},,,{diagnosis},{number}.5,=cmd(),NA",
    ]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    lines = [line for n in range(4) for line in make_dyad(folder, n, list(GAINS)[n % 2])]
    return write_study(enrol(folder, HEADER, *lines))


def test_pandas_reads_the_wide_table_as_it_is(study):
    wide = pd.read_csv(study.folder / "study_wide.csv")
    assert len(wide) == 16
    assert not wide.duplicated(["recording", "participant", "episode"]).any()
    assert set(wide["dyad"]) == {"D0", "D1", "D2", "D3"}
    assert (wide["age"].dtype, wide["z score"].min()) == (float, -1.5)
    assert "present_rate_per_min" not in wide
    means = wide[wide.role == "child"].groupby("diagnosis").motion_energy.mean()
    assert means["ASD"] / means["none"] == pytest.approx(0.5, abs=0.1)
    lags_s = wide.groupby("role").synchrony_lag_s.mean()
    assert (lags_s["mother"], lags_s["child"]) == pytest.approx((0.6, -0.6), abs=0.05)
    assert set(wide["sheet_note"].dropna()) == {"'=cmd()"}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_fits_a_model_to_it(study):
    script = (
        "d <- read.csv('study_wide.csv'); "
        "m <- lm(log(motion_energy) ~ I(diagnosis == 'ASD') + role + episode + dyad, d); "
        "cat(exp(abs(coef(m)[[2]])), is.numeric(d$age), is.numeric(d$look_at_child_rate_per_min))"
    )
    told = subprocess.check_output(["Rscript", "-e", script], cwd=study.folder, text=True).split()
    assert (float(told[0]), *told[1:]) == (pytest.approx(2, abs=0.3), "TRUE", "TRUE")


def test_pairs_have_both_chance_levels_and_both_partners_columns(study):
    rows = [
        r for r in study.pairs.to_pylist() if (r["measure"], r["episode"]) == ("synchrony", "play")
    ]
    assert [
        (r["participant_a"], r["participant_b"], r["age_a"], r["age_b"], r["age"]) for r in rows
    ] == [(f"M{n}", f"C{n}", 30 + n, n + 0.5, None) for n in range(4)]
    assert [row["diagnosis"] for row in rows] == ["none", "ASD"] * 2
    assert {row["pseudo_pairs"] for row in rows} == {3}
    value, chance, pseudo = (
        np.mean([r[n] for r in rows]) for n in ("value", "chance", "pseudo_chance")
    )
    assert value > 1.3 * pseudo
    assert pseudo == pytest.approx(chance, rel=0.2)
    assert mien.load_study(study.folder).pairs == study.pairs


def test_the_released_table_keeps_its_columns_and_names_looks_by_role(study):
    rows = read_table(study.folder / "study_table.csv")
    assert list(rows[0])[:7] == [
        "participant",
        "group",
        "role",
        "visit",
        "condition",
        "episode",
        "action",
    ]
    assert (rows[0]["group"], rows[0]["dyad"]) == ("D0", "D0")
    assert {(r["role"], r["action"]) for r in rows if ":" in r["action"]} == {
        ("mother", "look_at:child"),
        ("child", "look_at:mother"),
    }
    assert {row["rate_per_min"] for row in rows if row["action"] == "present"} == {""}


def test_each_dot_of_the_index_leads_to_a_report(study):
    page = lxml.html.parse(study.folder / "index.html")
    [figure] = page.xpath("//figure[figcaption/strong = 'motion_energy']")
    labels = [label.text_content() for label in figure.xpath("div")]
    assert labels == ["play · mother", "play · child", "rest · mother", "rest · child"]
    assert figure.xpath("svg[1]/a/@href") == [f"./d{n}/report.html" for n in range(4)]
    places = [float(x.rstrip("%")) for x in figure.xpath("svg[2]//circle/@cx")]
    assert max(places[1::2]) < min(places[::2])


def test_the_methods_say_what_was_measured_and_reviewed_and_name_nobody(tmp_path):
    out = enrol(tmp_path, HEADER, *make_dyad(tmp_path, 7, "none"))
    before = write_study(out).methods
    for words in (
        "1 recording of 2 participants",
        "windows of 16 to 30 s",
        "Silero",
        "No automatic",
    ):
        assert words in before
    Editor(out / "d7", by="Dr Reviewer").add("1", "blink", 1, 1.2)
    write_study(out)
    after = (out / "methods.txt").read_text(encoding="utf-8")
    assert "1 edit by 1 coder, in 1 of the recordings" in after
    assert not any(name in after for name in ("Reviewer", "M7", "d7"))


def test_the_reviewed_share_counts_overlapping_episodes_once_and_has_looks(tmp_path):
    lines = [line.replace("rest=40-60", "all=0-60") for line in make_dyad(tmp_path, 7, "none")]
    out = enrol(tmp_path, HEADER, *lines)
    Editor(out / "d7").mark_reviewed(0, 30, "1", ["blink", "look_at:2"])
    assert "reviewed was 25% for blink and 25% for look_at." in write_study(out).methods


def test_the_index_says_what_was_lost_and_why(tmp_path):
    hidden = [Span("2", "movement", 0, 30, "camera_move"), Span("1", "blink", 40, 45, "covered")]
    hidden += [Span(person, "speaking", 0, 60, "no_sound") for person in "12"]
    study = write_study(enrol(tmp_path, HEADER, *make_dyad(tmp_path, 1, "none", hidden=hidden)))
    assert study.needs_a_look["d1"] == [
        "C1: movement could not be measured for 75% of the episode 'play'. The camera moved."
    ]
    text = lxml.html.parse(study.folder / "index.html").getroot().text_content()
    assert "M1: blink could not be measured for 25% of the episode 'rest'. Something hid" in text
    assert "camera_move" not in text


def test_own_columns_as_people_type_them(tmp_path):
    make_dyad(tmp_path, 1, "none")
    lines = (
        "file;participant;seat;family;group;episode;start;end;Weight;site code;mood",
        "d1.mp4;007;left;F;patient;a;0;20;3,5;01;calm",
        "d1.mp4;007;left;F;;b;20;60;;;upset",
        "d1.mp4;7;right;F;control;;;;n/a;12;",
    )
    rows = mien.load_study(enrol(tmp_path, *lines)).wide
    assert rows.select(
        ["participant", "family", "group", "Weight", "site code", "mood"]
    ).to_pydict() == {
        "participant": ["007", "007", "7", "7"],
        "family": ["F"] * 4,
        "group": ["patient", "patient", "control", "control"],
        "Weight": [3.5, 3.5, None, None],
        "site code": ["01", "01", "12", "12"],
        "mood": ["calm", "upset", None, None],
    }


def test_two_own_columns_of_one_name_are_refused(tmp_path):
    sheet = write_sheet(tmp_path, "file,participant,age,age", "a.mp4,A,1,2")
    with pytest.raises(MienError, match="two columns are named 'age'"):
        mien.load_study(tmp_path, sheet).rows  # noqa: B018


def test_a_group_of_many_dyads_does_not_keep_them_from_being_pseudo_pairs(tmp_path):
    lines = [line for n in range(3) for line in make_dyad(tmp_path, n, "none")]
    lines = [re.sub(r",D\d,", ",patients,", line) for line in lines]
    for title, partners in (("group", 2), ("family", None)):
        study = mien.load_study(enrol(tmp_path, HEADER.replace("dyad", title), *lines))
        rows = study.pairs.to_pylist()
        assert {row["pseudo_pairs"] for row in rows if row["measure"] == "synchrony"} == {partners}


def test_the_wide_table_has_no_rate_from_a_few_frames_of_an_episode(tmp_path):
    hidden = [Span("1", "blink", 0.2, 40, "covered")]
    study = mien.load_study(enrol(tmp_path, HEADER, *make_dyad(tmp_path, 1, "none", hidden=hidden)))
    assert study.wide["blink_rate_per_min"].to_pylist() == [None, 0, 0, 0]
