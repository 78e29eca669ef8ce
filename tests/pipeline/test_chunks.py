"""A recording that is measured in chunks gives what one tracker would, on any number of cores."""

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien import processes
from mien.pipeline.chunks import plan
from mien.pipeline.chunks.handover import matches
from mien.pipeline.context import Sighting
from mien.study.recording import code_recording
from mien.video import Video
from synthetic.clips import remux, write_numbered, write_video
from synthetic.face_videos import blank, looped, noisy, pasted, pictures_of
from synthetic.lively_portrait import LivelyPortrait

FPS = 15
BLINKS_S = np.arange(1.0, 24, 1.6)
ZONE = {"all": [(0, 0), (191, 0), (191, 95), (0, 95)]}


@pytest.fixture
def short_chunks(monkeypatch):
    """Any recording of 24 to 48 s then has four."""
    monkeypatch.setattr(plan, "SHORTEST_S", 6.0)
    monkeypatch.setattr(plan, "FEWEST_FRAMES", 1)


def swinging(number):
    """A patterned thing swings across a room, under grain that gives each frame bytes to lose."""
    room, thing = (
        cv2.resize(np.random.default_rng(seed).integers(30, 220, (9, 18, 3), np.uint8), size)
        for seed, size in enumerate([(192, 96), (50, 60)])
    )
    picture = pasted(room, thing, 70 + 50 * np.sin(number / 6), 20)
    return noisy(picture, 3, np.random.default_rng(number))


def in_chunks(path, out, cores=1, **settings):
    chosen = mien.Settings(**settings)
    signals = [signal for signal in chosen.signals if signal.measure]
    assert len(plan.chunk_starts_s(Video(path), chosen, signals)) == 4
    code_recording(path, out, chosen, threads=cores)
    return mien.load(out)


@pytest.fixture(scope="module")
def blinker(tmp_path_factory):
    folder, portrait = tmp_path_factory.mktemp("blinker"), LivelyPortrait(BLINKS_S)
    silent = write_video(folder / "a.mp4", (portrait.draw(n / FPS) for n in range(25 * FPS)), FPS)
    return remux(silent, folder / "blinker.mp4", sound_s=25)


@pytest.mark.usefixtures("short_chunks")
def test_one_person_goes_on_through_every_seam_on_any_number_of_cores(blinker, tmp_path):
    result = in_chunks(blinker, tmp_path / "one")
    assert result.coding.persons == ["1"]
    assert len(result.run["face_tracks"]["1"]) == len(result.coding.events_of("1", "present")) == 1
    for table in (result.faces, result.people, result.keypoints):
        assert table["frame"].to_pylist() == list(range(25 * FPS))
    middles_s = [(e.onset_s + e.offset_s) / 2 for e in result.coding.events_of("1", "blink")]
    assert middles_s == pytest.approx(BLINKS_S, abs=0.15)
    assert set(result.people["reason"].to_pylist()[3:]) == {None}
    assert "no_sound" not in result.unobservable["reason"].to_pylist()
    assert not list(result.folder.rglob("*opening"))

    shared = in_chunks(blinker, tmp_path / "three", cores=3)
    tables = [*result.folder.glob("*.csv"), *result.folder.glob("*.parquet")]
    assert len(tables) > 8
    assert all(path.read_bytes() == (shared.folder / path.name).read_bytes() for path in tables)


@pytest.mark.usefixtures("short_chunks")
def test_a_face_is_known_again_in_a_later_chunk_and_another_is_not(blinker, sample, tmp_path):
    first, other = pictures_of(blinker), pictures_of(sample)
    room = blank(320, 360)

    def picture(n):
        if n < 5 * FPS or n >= 22 * FPS:
            return first[n]
        return pasted(room, looped(other, n), -30, 40, 2) if 11 * FPS <= n < 17 * FPS else room

    path = write_video(tmp_path / "a.mp4", map(picture, range(25 * FPS)), FPS)
    faces = in_chunks(path, tmp_path / "out", only="face").faces.to_pandas()
    who = faces.groupby(np.digitize(faces.time_s, [10, 20])).person.unique()
    assert [list(persons) for persons in who] == [["1"], ["2"], ["1"]]


@pytest.mark.usefixtures("short_chunks")
def test_a_freeze_that_outlasts_the_later_chunks_is_frozen_to_its_end(tmp_path):
    moving = list(map(swinging, range(4 * FPS)))
    pictures = moving + moving[-1:] * (21 * FPS)
    path = write_video(tmp_path / "a.mp4", pictures, FPS, options={"qp": "0"})
    (freeze,) = in_chunks(path, tmp_path / "out", only="foreground").run["no_picture"]
    assert (freeze["start_s"], freeze["end_s"]) == pytest.approx((4, 25), abs=0.2)


def intact(path):
    return path


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 5])
    return path


def zeroed(path):
    """In the first chunk's own time, and where the third begins."""
    data = bytearray(path.read_bytes())
    for share in (0.1, 0.52):
        data[round(share * len(data)) : round(share * len(data)) + 3000] = bytes(3000)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "harm"),
    [
        ("a.mp4", "libx264", intact),
        ("a.mp4", "libx264", zeroed),
        ("a.mkv", "libx264", cut_off),
        ("a.ts", "libx264", zeroed),
        ("a.ts", "mpeg2video", intact),
        ("a.webm", "libvpx", intact),
    ],
)
def test_frames_losses_and_zones_are_those_of_one_go(name, codec, harm, tmp_path, request):
    times_s = np.cumsum(np.random.default_rng(0).choice([1, 1, 1, 2], 300)) / FPS
    uneven = {"times_s": times_s} if codec == "libx264" else {}
    pictures = map(swinging, range(300 if uneven else 375))
    options = {"g": "20", "bf": "2"} | ({} if codec == "mpeg2video" else {"crf": "20"})
    path = harm(write_video(tmp_path / name, pictures, FPS, codec=codec, options=options, **uneven))
    whole = mien.code(path, tmp_path, only="foreground", zones=ZONE)
    request.getfixturevalue("short_chunks")
    result = in_chunks(path, tmp_path / "chunks", only="foreground", zones=ZONE)
    assert result.run["lost"] == whole.run["lost"]
    assert bool(whole.run["lost"]) == (harm is not intact)
    assert result.frames == whole.frames
    assert result.zones["frame"] == whole.zones["frame"]
    energies = [own.zones["motion_energy"].to_numpy() for own in (result, whole)]
    assert np.array_equal(*np.isnan(energies))
    after_holes = np.diff(whole.zones["time_s"], prepend=-1) > 0.25
    assert np.array_equal(np.isnan(energies[1]), after_holes)
    assert np.nanmean(energies[0]) == pytest.approx(np.nanmean(energies[1]), rel=0.05)


@pytest.mark.usefixtures("short_chunks")
def test_an_interruption_ends_the_workers_and_leaves_nothing(tmp_path):
    path, before = write_numbered(tmp_path / "a.mp4", 650), psutil.Process().children()

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        settings = mien.Settings(only="foreground")
        code_recording(path, tmp_path / "out", settings, threads=2, progress=interrupt)
    assert psutil.Process().children() == before
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("short_chunks")
def test_one_worker_starts_no_other_process(tmp_path, run_mien, monkeypatch):
    monkeypatch.setattr(processes, "_start", lambda: pytest.fail("started a process"))
    path = write_numbered(tmp_path / "a.mp4", 650)
    assert run_mien("code", path, "--only", "foreground", "--workers", 1, "-o", tmp_path)[0] == 0
    assert mien.code(path, tmp_path / "b", only="foreground", workers=1).run["frames"] == 650


@pytest.mark.parametrize(
    ("seconds", "fps", "count"),
    [(99, 30, 1), (101, 30, 2), (200, 5, 1), (600, 25, 8), (9e3, 25, 16)],
)
def test_chunks_are_long_and_even(seconds, fps, count, tmp_path):
    video = Video(write_numbered(tmp_path / "a.mp4", 3), start_s=0.04)
    video.duration_s, video.fps = seconds + 0.04, fps
    starts_s = plan.chunk_starts_s(video, mien.Settings(), [])
    assert starts_s == pytest.approx(0.04 + np.arange(count) * seconds / count)
    assert plan.chunk_starts_s(video, mien.Settings(masks=True), []) == [0.04]


@given(st.permutations(range(6)), st.floats(-5, 5))
def test_sightings_are_matched_by_place_and_kind(order, shift_px):
    def seen(place, track, shift_px=0.0):
        kind = "face" if place % 2 else "blob"
        return Sighting(kind, track, (place // 2 * 30 + shift_px, 0, 50, 50), 0)

    later = [seen(place, 10 + place, shift_px) for place in order if place != 3]
    found = matches([seen(place, place) for place in range(6)], later)
    assert {place: one.track for place, one in found.items()} == {
        n: 10 + n for n in (0, 1, 2, 4, 5)
    }
