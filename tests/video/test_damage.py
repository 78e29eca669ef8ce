"""A damaged file gives its sound frames at their true times, and names the rest."""

import struct

import av
import numpy as np
import pytest

from mien.errors import MienError
from mien.video import LostSpan, Video
from mien.video.silent_damage import has_zeroed_bytes
from synthetic.clips import numbered, write_video

COUNT = 100
X264 = {"bf": "3", "g": "20", "crf": "20", "preset": "veryfast", "sc_threshold": "0"}
FORMS = {
    "a.mp4": {"options": X264, "container_options": {"movflags": "faststart"}},
    "fragments.mp4": {"options": X264, "container_options": {"movflags": "frag_keyframe"}},
    "a.mkv": {"options": X264},
    "a.ts": {"options": X264},
    "a.flv": {"options": X264},
    "a.avi": {"codec": "mpeg4", "options": {"g": "20", "b": "1M"}},
}


def grainy(number):
    """Grain gives every frame some hundreds of bytes to lose."""
    grain = np.random.default_rng(number).integers(0, 24, (96, 192, 1), np.uint8)
    return numbered(number) + grain


@pytest.fixture(scope="module", params=FORMS)
def intact(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("intact") / request.param
    write_video(path, map(grainy, range(COUNT)), **FORMS[request.param])
    return path, [frame.y for frame in Video(path).frames()]


def packet_at(path, number):
    with av.open(path) as container:
        return next(each for n, each in enumerate(container.demux(video=0)) if n == number)


def spoil(path, folder, number, *, cut=False):
    """A copy that is cut, or overwritten with zeros, from the middle of one packet."""
    packet, data = packet_at(path, number), path.read_bytes()
    at = packet.pos + packet.size // 2
    copy = folder / path.name
    copy.write_bytes(data[:at] if cut else data[:at] + bytes(6000) + data[at + 6000 :])
    return copy


def assert_sound_or_lost(video, truth):
    frames = list(video.frames(threads=16))
    kept = [round(frame.time_s * 25) for frame in frames]
    assert all(np.array_equal(f.y, truth[n]) for f, n in zip(frames, kept, strict=True))
    assert [frame.index for frame in frames] == list(range(len(frames)))
    lost = [
        number
        for span in video.lost
        for number in range(round(span.start_s * 25), round((span.end_s or COUNT / 25) * 25))
    ]
    assert sorted(kept + lost) == list(range(COUNT))
    assert not video.plays_in_browsers
    assert len(list(video.glimpses(10))) > 1
    return kept


@pytest.mark.parametrize("number", [30, 57, 99])
def test_a_cut_off_file_is_read_up_to_the_cut(intact, tmp_path, number):
    video = Video(spoil(intact[0], tmp_path, number, cut=True))
    assert len(assert_sound_or_lost(video, intact[1])) >= number - 5
    assert (video.lost[-1].end_s, video.lost[-1].reason) == (None, "the file is cut off")


@pytest.mark.parametrize("number", [25, 40, 67])
def test_damage_loses_frames_up_to_the_next_key_frame(intact, tmp_path, number):
    video = Video(spoil(intact[0], tmp_path, number))
    kept = assert_sound_or_lost(video, intact[1])
    assert len(video.lost) == 1
    assert len(kept) >= COUNT - 25
    assert kept[-1] == COUNT - 1


@pytest.mark.parametrize("intact", sorted(FORMS.keys() - {"a.ts"}), indirect=True)  # no stated end
def test_a_download_that_left_zeros_at_the_end_is_partial(intact, tmp_path):
    data, at = intact[0].read_bytes(), packet_at(intact[0], 90).pos
    (copy := tmp_path / intact[0].name).write_bytes(data[:at].ljust(len(data), b"\0"))
    video = Video(copy)
    assert 85 <= len(assert_sound_or_lost(video, intact[1])) <= 90


def test_a_duration_that_is_too_long_is_no_damage(tmp_path):
    path = write_video(tmp_path / "a.mkv", map(grainy, range(50)), options=X264)
    path.write_bytes(path.read_bytes().replace(struct.pack(">d", 2000), struct.pack(">d", 9000)))
    video = Video(path)
    assert (video.duration_s, len(list(video.frames())), video.lost) == (9, 50, [])


def test_damage_at_the_start_does_not_shift_the_times(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(grainy, range(COUNT)), options=X264)
    truth, packet = [frame.y for frame in Video(path).frames()], packet_at(path, 0)
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(bytes(packet.size))
    video = Video(path)
    assert_sound_or_lost(video, truth)
    assert video.lost == [LostSpan(0, 0.8, "the video is damaged")]


@pytest.mark.parametrize("part", [{"end_s": 1.2}, {"start_s": 2.4}])
def test_damage_outside_the_part_asked_for_is_no_loss(intact, tmp_path, part):
    video = Video(spoil(intact[0], tmp_path, 45), **part)
    assert len(list(video.frames())) == (30 if "end_s" in part else 40)
    assert video.lost == []


def test_a_part_that_is_all_lost_says_why(intact, tmp_path):
    with pytest.raises(MienError, match=r"cut off|lasts"):
        list(Video(spoil(intact[0], tmp_path, 30, cut=True), start_s=3).frames())


def test_an_mp4_cut_before_its_index_says_so(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(grainy, range(20)))
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(MienError, match="no readable index"):
        Video(path)


def test_a_broadcast_joined_between_key_frames_is_intact(tmp_path):
    path = write_video(tmp_path / "a.ts", map(grainy, range(COUNT)), options=X264)
    path.write_bytes(path.read_bytes()[packet_at(path, 9).pos :])
    video = Video(path)
    assert [frame.time_s for frame in video.frames()] == pytest.approx(np.arange(80) / 25)
    assert video.lost == []


SILENT = {
    "hevc.mp4": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0"}),
    "hevc.ts": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0"}),
    "vp9.webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "b": "2M"}),
}


@pytest.mark.parametrize("name", SILENT)
@pytest.mark.parametrize("number", [20, 41])
def test_zeroed_bytes_that_decode_with_no_error_are_damage(tmp_path, name, number):
    codec, options = SILENT[name]
    options = {**options, "g": "20", "crf": "10"}
    path = write_video(tmp_path / name, map(grainy, range(COUNT)), codec=codec, options=options)
    whole = Video(path)
    truth = [frame.y for frame in whole.frames()]
    assert (len(truth), whole.lost) == (COUNT, [])
    packet, data = bytes(packet_at(path, number)), path.read_bytes()
    # A transport stream breaks a packet into pieces, of which only one is to be hit.
    length = 600 if "vp9" in name else 40
    at = next(n for k in range(300, 500) if (n := data.find(packet[k : k + length])) > 0)
    path.write_bytes(data[:at] + bytes(length) + data[at + length :])
    assert 60 <= len(assert_sound_or_lost(Video(path), truth)) < COUNT


@pytest.mark.parametrize("head", [b"\0\0\0\x32", b"\0\0\0\1"], ids=["lengths", "start codes"])
def test_an_encoders_padding_is_no_damage(head):
    padded, holed = b"\x65" * 10 + bytes(40), b"\x65" * 5 + bytes(40) + b"\x65" * 5
    assert not has_zeroed_bytes(av.Packet(head + padded + head + padded), "h264")
    assert has_zeroed_bytes(av.Packet(head + padded + head + holed), "h264")


@pytest.mark.parametrize("quantiser", [15, 40])
def test_frames_tell_how_coarsely_they_were_coded(tmp_path, quantiser):
    path = write_video(tmp_path / "a.mp4", map(grainy, range(20)), options={"qp": str(quantiser)})
    video = Video(path)
    assert video.has_quantisers
    assert all(abs(frame.quantiser - quantiser) <= 3 for frame in video.frames(1))
