"""Code a camera or a stream as it comes, and leave a result when it stops."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.pipeline import job, warm_up
from mien.pipeline.areas import check_areas
from mien.pipeline.live.events import LiveEvents
from mien.pipeline.measure.measurer import Measurer
from mien.pipeline.settings import Settings
from mien.results import Event
from mien.results.storage.folder import drafting
from mien.video import Frame, LostSpan
from mien.video.live import LiveVideo

_log = logging.getLogger(__name__)


class LiveCoder:
    """Measures and interprets each frame, on the caller's thread, so that none waits."""

    def __init__(self, draft: Path, settings: Settings, fps: float) -> None:
        self.measurer = Measurer(draft, settings, fps, threaded=False)
        self._events = LiveEvents(settings)

    def update(self, frame: Frame) -> list[Event]:
        """The events that have just ended."""
        found = self.measurer.update(frame)
        return self._of_people(self._events.update(frame.time_s, found))

    def finish(self) -> list[Event]:
        """The events that are under way, ended by a gap or the end. More frames may follow."""
        return self._of_people(self._events.finish())

    def _of_people(self, found: Iterable[Event]) -> list[Event]:
        events = list(found)
        faces: Any = self.measurer.measurers.get("face")
        living = faces.tracker.people() if events and faces else {}
        return list(self._events.persons.confirm(events, living))


def code_live(
    video: LiveVideo,
    out: Path,
    settings: Settings,
    *,
    tell: Callable[[Event | LostSpan], None],
    report: job.Reporter,
) -> Path:
    """Code `video` until it ends or `settings.end_s`, and return the result's new folder in `out`.

    `tell` gets each event soon after its end, and each span of lost time.
    """
    _warm_up(settings)
    with video:
        check_areas(settings, video.width, video.height)
        started = datetime.now().astimezone()
        folder = _new_folder(out, f"live-{started:%Y-%m-%d-%H%M%S}")
        _log.info(
            "Coding %s (%d×%d, %.3g frames a second) into %s. Ctrl-C ends it.",
            *(video.source.label, video.width, video.height, video.fps, folder),
        )
        with drafting(folder) as draft:
            coder = LiveCoder(draft, settings, video.fps)
            with coder.measurer:
                for news in _follow(video, coder, settings.end_s or math.inf):
                    tell(news)
            video.close()
            identity = {"live": video.source.kind, "started": started.isoformat()}
            measured = job.source_entries(video, video.lost, **identity)
            _finish(draft, folder, settings, measured, report)
    return folder


def _finish(
    draft: Path, folder: Path, settings: Settings, measured: dict[str, Any], report: job.Reporter
) -> None:
    """A stream can't be coded again, so a rest that doesn't fit must not cost the result."""
    try:
        job.finish(draft, folder, settings, measured, report)
    except MienError as error:
        if not (settings.rest_s or settings.rest_from):
            raise
        _log.warning("%s This result's rest was found automatically.", error)
        job.finish(draft, folder, settings.changed(rest_s=None, rest_from=None), measured, report)


def _follow(video: LiveVideo, coder: LiveCoder, end_s: float) -> Iterator[Event | LostSpan]:
    told = 0
    for frame in chain(video.frames(), [None]):
        for span in video.lost[told:]:
            yield from coder.finish()
            yield span
            told += 1
        if frame is None or frame.time_s >= end_s:
            break
        try:
            yield from coder.update(frame)
        except MienError as error:
            # Such as too many faces. A file can be coded again, but not this.
            if not frame.index:
                raise
            video.lost.append(LostSpan(frame.time_s, None, str(error).rstrip(".")))
            yield video.lost[-1]
            break
    yield from coder.finish()


def _warm_up(settings: Settings) -> None:
    """Load the networks and kernels on made-up frames, or the first real ones would be dropped."""
    for frames in (warm_up.made_up_frames(), warm_up.eventful_frames()):
        with tempfile.TemporaryDirectory() as draft:
            coder = LiveCoder(Path(draft), settings, warm_up.FPS)
            with coder.measurer:
                for frame in frames:
                    coder.update(frame)
                coder.finish()


def _new_folder(out: Path, name: str) -> Path:
    """A folder that no earlier session has, nor one that starts in the same second."""
    out.mkdir(parents=True, exist_ok=True)
    folder, numbers = out / name, count(2)
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = out / f"{name}-{next(numbers)}"
