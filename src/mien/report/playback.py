"""Lead the page to a video that browsers can play. All of this stays under `private/`."""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import av
import cv2

from mien.files import place_of, replacing
from mien.pipeline.settings import Settings
from mien.pipeline.source import open_video
from mien.results import Result
from mien.results.storage.folder import PRIVATE
from mien.video import Frame, Mp4Writer, Video
from mien.video.writers import ClockJumpError

LINK = f"{PRIVATE}/video.js"
COPY = f"{PRIVATE}/playable.mp4"

# Encoding a larger copy would take longer than coding the recording.
_LONGEST_SIDE_PX = 1280
# So much of a video's start, middle and end is hashed, which a page can do at once.
_SAMPLE_BYTES = 2**18

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Playable:
    """A file in which a browser's `currentTime` is `time_s + offset_s`."""

    path: Path
    offset_s: float


def find_playable(result: Result, folder: Path) -> Playable | None:
    """The copy in `folder`, or else the recording itself if browsers show it as Mien read it."""
    if (folder / COPY).is_file():
        return Playable(folder / COPY, 0.0 - float(result.timeline.times_s[0]))
    if (path := result.video_path) is None or not result.complete:
        return None
    offset_s = _open(result, path).browser_offset_s
    return None if offset_s is None else Playable(path, offset_s)


@contextmanager
def copying(path: Path, settings: Settings, draft: Path) -> Iterator[None]:
    """Write the copy into a draft on another thread, while the block runs. An error ends both."""
    stop = threading.Event()
    with ThreadPoolExecutor(1, "mien-copy") as pool:
        written = pool.submit(lambda: _write_copy(open_video(path, settings), draft, stop))
        try:
            yield
            written.result()
        finally:
            stop.set()


def link_video(result: Result, folder: Path, home: Path) -> dict[str, object] | None:
    """Write the script that tells the page where its video is, after making a copy if need be.

    Returns what the page itself may hold of that video, which is neither its name nor its place.
    """
    home, playable = home.resolve(), find_playable(result, folder)
    if playable is None and (path := result.video_path) is not None:
        _write_copy(_open(result, path), folder, threading.Event())
        playable = find_playable(result, folder)
    if playable is None:
        addresses = []
    elif playable.path == folder / COPY:
        addresses = [COPY]
    else:
        # The full address comes first: after a move, the relative one may be another recording's.
        relative = place_of(playable.path, home)["relative"]
        addresses = [playable.path.as_uri(), quote(os.fsencode(relative))]
    with replacing(folder / LINK) as draft:
        draft.write_bytes(link_script(home.name, playable, addresses, _study_address(home)))
    return _facts(playable) if playable else None


def link_script(
    title: str, playable: Playable | None, addresses: list[str], study: str | None = None
) -> bytes:
    link = {"title": title, "addresses": addresses, "index": study}
    facts = {"playback": playable and _facts(playable)}
    return f"window.mienVideo = {json.dumps(link | facts)};\n".encode()


def _facts(playable: Playable) -> dict[str, object]:
    """How the page knows its video. A browser can read a file's bytes only if the user picks it."""
    size, digest = playable.path.stat().st_size, hashlib.sha256()
    with playable.path.open("rb") as file:
        for start in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return {
        "offset_s": playable.offset_s,
        "duration_s": _duration_s(playable.path),
        "bytes": size,
        "sample_bytes": _SAMPLE_BYTES,
        "sample_sha256": digest.hexdigest(),
        "is_copy": playable.path.as_posix().endswith(COPY),
    }


def _duration_s(path: Path) -> float | None:
    with av.open(str(path)) as container:
        return container.duration and container.duration / av.time_base


def _study_address(home: Path) -> str | None:
    """The index of the study that a result is part of, relative to the result."""
    depths = (
        n for n, out in enumerate(home.parents, 1) if (out / PRIVATE / "study.json").is_file()
    )
    return next(("../" * depth + "index.html" for depth in depths), None)


def _open(result: Result, path: Path) -> Video:
    return open_video(path, Settings.of_run(result.run["settings"]))


def _write_copy(video: Video, folder: Path, stop: threading.Event) -> None:
    _log.info("Browsers can't play %s, so the report gets a copy that they can.", video.path.name)
    scale = _LONGEST_SIDE_PX / max(video.width, video.height)
    size = (video.width, video.height)
    if scale < 1:
        size = (2 * round(video.width * scale / 2), 2 * round(video.height * scale / 2))
    with (
        replacing(folder / COPY) as draft,
        Mp4Writer(draft, *size, video.fps, sound=video.sound()) as writer,
    ):
        for frame in video.frames():
            if stop.is_set():
                return
            try:
                writer.write(_resized(frame, *size) if scale < 1 else frame, frame.time_s)
            except ClockJumpError as error:
                _log.warning("The report's copy of the video ends early. %s", error)
                return


def _resized(frame: Frame, width: int, height: int) -> Frame:
    y, u, v = (
        cv2.resize(plane, (width // step, height // step), interpolation=cv2.INTER_AREA)
        for plane, step in ((frame.y, 1), (frame.u, 2), (frame.v, 2))
    )
    return Frame(frame.index, frame.time_s, y, u, v)
