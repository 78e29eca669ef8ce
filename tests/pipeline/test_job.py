"""The main job, as users call it."""

import errno
import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import mien
from mien.pipeline import job
from mien.pipeline.measure.measurer import Measurer
from mien.results import schema
from mien.results.storage.columns import TableWriter
from mien.results.storage.csvfile import read_csv
from mien.study.recording import code_recording
from mien.video import read_masks
from synthetic.clips import write_video

TABLES = ("events", "unobservable", "summary", "frames", "faces", "people", "zones")


@pytest.fixture(scope="module")
def coded(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    shutil.copy(sample, folder / "visit.mp4")
    mien.code(folder / "visit.mp4", folder / "out", masks=True)
    return folder


@pytest.fixture
def study(coded, tmp_path):
    """A copy of a video beside its result."""
    return shutil.copytree(coded, tmp_path / "study")


@pytest.fixture
def no_decoding(monkeypatch):
    monkeypatch.setattr(job, "measure", lambda *_, **__: pytest.fail("decoded again"))


def plain_video(path, level=90):
    return write_video(path, [np.full((48, 64, 3), level, np.uint8)] * 10)


def test_a_talking_head_gives_one_person_in_every_table(coded):
    result = mien.load(coded / "out/visit")
    assert result.complete
    assert result.frames["frame"].to_pylist() == list(range(120))
    assert result.frames["time_s"].to_numpy() == pytest.approx(
        np.arange(120) * 1.001 / 30, abs=1e-6
    )
    assert [mask.shape for mask in read_masks(result.folder / "masks.mkv")] == [(144, 193)] * 120
    assert result.coding.persons == ["1"]
    assert result.faces.num_rows > 110
    assert result.people.num_rows > 110
    assert result.coding.events_of("1", "blink")


def test_every_column_is_there_and_described(coded):
    folder = coded / "out/visit"
    for table in TABLES:
        if (folder / f"{table}.csv").exists():
            names = (folder / f"{table}.csv").read_text("utf-8").splitlines()[0].split(",")
        else:
            names = pq.read_schema(folder / f"{table}.parquet").names
        assert set(schema.arrow_schema(table).names) <= set(names)
        assert all(schema.meaning(table, name) for name in names)


def test_only_private_files_know_the_videos_name(coded):
    for path in (coded / "out/visit").glob("*.*"):
        assert b"visit.mp4" not in path.read_bytes()
        assert coded.name.encode() not in path.read_bytes()


def test_one_thread_gives_the_same_tables(coded, tmp_path):
    code_recording(coded / "visit.mp4", tmp_path, mien.Settings(masks=True), threads=1)
    for table in TABLES:
        assert getattr(mien.load(tmp_path), table) == getattr(mien.load(coded / "out/visit"), table)


def test_a_stage_two_setting_needs_no_decode_and_keeps_edits(study, no_decoding):
    before = mien.load(study / "out/visit")
    before.edit.name("1", "driver")
    assert before.coding.persons == ["driver"]
    after = mien.code(study / "visit.mp4", study / "out", masks=True, longest_blink_s=0.01)
    assert before.coding.events_of("driver", "blink")
    assert not after.coding.events_of("driver", "blink")
    assert after.coding.events_of("driver", "eyes_closed")
    assert (after.folder / "masks.mkv").exists()


def test_a_rerun_with_nothing_new_is_skipped(study, no_decoding):
    arguments = (study / "visit.mp4", study / "out/visit", mien.Settings(masks=True))
    code_recording(*arguments)
    assert not code_recording(*arguments)
    assert mien.load(study / "out/visit").video_path == study / "visit.mp4"


def test_removing_the_edits_by_hand_reaches_the_summary(study):
    result = mien.code(study / "visit.mp4", study / "out", masks=True)
    result.edit.name("1", "driver")
    (result.folder / "edits.json").unlink()
    mien.code(study / "visit.mp4", study / "out", masks=True)
    assert {row["person"] for row in read_csv(result.folder / "summary.csv")} == {"1", ""}


def test_a_changed_video_is_coded_again_and_another_is_refused(tmp_path):
    arguments = (tmp_path / "out", mien.Settings(only="scene"))
    assert code_recording(plain_video(tmp_path / "a.mp4"), *arguments)
    assert code_recording(plain_video(tmp_path / "a.mp4", 20), *arguments)
    with pytest.raises(mien.MienError, match="another recording"):
        code_recording(plain_video(tmp_path / "b.mp4", 200), *arguments)


def test_a_full_disk_harms_no_earlier_result(study, monkeypatch, run_mien):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in (study / "out/visit").rglob("*.*")}
    monkeypatch.setattr(TableWriter, "write", full)
    status, _, error = run_mien("code", study / "visit.mp4", "-o", study / "out", "--only", "scene")
    assert status != 0
    assert "No space left" in error
    assert {path: path.read_bytes() for path in (study / "out/visit").rglob("*.*")} == before


@pytest.mark.parametrize("content", [None, b"", b"frame,time\n1,2\n"])
def test_what_is_not_a_video_gets_one_line(tmp_path, run_mien, content):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    status, _, error = run_mien("code", tmp_path / "a.mp4", "-o", tmp_path / "out")
    assert status != 0
    assert len(error.splitlines()) == 1
    assert "a.mp4" in error
    assert not (tmp_path / "out/a").exists()


def test_nobody_in_view_gives_empty_tables(tmp_path):
    result = mien.code(plain_video(tmp_path / "wall.mp4"), tmp_path)
    assert (result.frames.num_rows, result.faces.num_rows, result.events.num_rows) == (10, 0, 0)
    assert json.loads((result.folder / "run.json").read_bytes())["complete"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], ["numpy", "pyarrow", "av"]),
        (
            ["demo"],
            ["pandas", "sklearn", "matplotlib", "scipy.optimize", "pyarrow.compute", "dask"],
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "mien", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "mien.cli" in imported
    assert not imported & set(unwanted)


def test_a_bad_model_fails_before_the_decode(tmp_path, sample, monkeypatch):
    monkeypatch.setattr(Measurer, "update", lambda *_: pytest.fail("decoded"))
    (tmp_path / "lab.npz").write_text("not a model", "utf-8")
    with pytest.raises(mien.MienError, match=r"lab\.npz"):
        mien.code(sample, tmp_path, model=tmp_path / "lab.npz")
