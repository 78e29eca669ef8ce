"""A video with a result drawn on it."""

import tempfile
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from mien.errors import MienError
from mien.files import replacing
from mien.pipeline.job import Progress
from mien.pipeline.measure.measurer import Measurer
from mien.pipeline.settings import Settings
from mien.pipeline.source import content_hash, open_video
from mien.report.overlay import Overlay
from mien.report.series import times_between
from mien.results import Result
from mien.results.spans import SLIVER_S
from mien.results.storage.folder import PRIVATE
from mien.video import Mp4Writer, Video

View = Literal["overlay", "scene", "face"]
Pictures = Generator[tuple[np.ndarray, float], None, None]

# A smaller picture is enlarged by a whole factor, so that its tags don't cover it.
_SMALLEST_PX = 480


def render(
    result: Result,
    path: str | Path | None = None,
    *,
    view: View = "overlay",
    start_s: float | None = None,
    end_s: float | None = None,
    video: str | Path | None = None,
    progress: Progress | None = None,
) -> Path:
    """Write an MP4 with edits applied, and return its path. No file is ever overwritten.

    `path` is a new file or an existing folder; by default the result's `private/`, since the video
    shows people. `video` is the recording, if it has moved. The `scene` and `face` views measure
    again, from the result's start, since a result keeps neither components nor meshes.
    """
    settings = Settings.of_run(result.run["settings"])
    if view not in get_args(View):
        raise MienError(f"The view must be overlay, scene or face, not {view!r}.")
    if view != "overlay" and not settings.has("body" if view == "scene" else view):
        raise MienError(
            f"{result.folder} was coded with only={settings.only}: it has no {view} view."
        )
    times_s = times_between(result, start_s, end_s)
    path, recording = _new_path(result, path, view), _recording(result, video)
    first_s, stop_s = float(times_s[0]), float(times_s[-1]) + 1e-4
    overlay, settings = (
        Overlay(result, first_s, stop_s),
        replace(settings, masks=False, regions=False),
    )
    part = open_video(recording, replace(settings, start_s=first_s, end_s=stop_s))
    if view == "overlay":
        pictures = _overlaid(part, overlay)
    else:
        pictures = _figures(open_video(recording, settings), settings, overlay, view, first_s)
    with closing(pictures), replacing(path) as draft:
        first = next(pictures)
        height, width = first[0].shape[:2]
        with Mp4Writer(draft, width, height, part.fps, sound=part.sound()) as writer:
            wanted = islice(chain([first], pictures), len(times_s))
            for done, (picture, time_s) in enumerate(wanted, 1):
                writer.write(picture, time_s)
                if progress:
                    progress(done, len(times_s))
        # Claim the name, which fails if a file has taken it meanwhile.
        path.touch(exist_ok=False)
    return path


def _overlaid(video: Video, overlay: Overlay) -> Pictures:
    factor = -(-_SMALLEST_PX // max(video.width, video.height))
    for frame in video.frames():
        yield overlay.draw(frame, factor * frame.width, factor * frame.height), frame.time_s


def _figures(
    video: Video, settings: Settings, overlay: Overlay, view: View, first_s: float
) -> Pictures:
    # The measurers are slow to import, and the overlay needs none.
    from mien.report.figures import FaceFigure, SceneFigure

    figure = SceneFigure(overlay) if view == "scene" else FaceFigure(overlay)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Measurer(Path(scratch), settings, video.fps, threaded=False) as measurer,
    ):
        measurer.look_ahead(video.glimpses())
        for frame in video.frames():
            seen = measurer.update(frame)
            if frame.time_s >= first_s - SLIVER_S:
                yield figure(frame, seen), frame.time_s


def _new_path(result: Result, given: str | Path | None, view: View) -> Path:
    path = Path(given or result.folder / PRIVATE)
    if given is None or path.is_dir():
        stem = view if given is None else f"{result.folder.name}-{view}"
        names = (path / (f"{stem}-{n}.mp4" if n > 1 else f"{stem}.mp4") for n in count(1))
        return next(name for name in names if not (name.exists() or name.is_symlink()))
    if path.exists() or path.is_symlink():
        raise MienError(f"{path} exists, and is left as it is. Choose another name.")
    if path.suffix.lower() != ".mp4":
        raise MienError(f"{path} must end in .mp4, or be a folder that exists.")
    return path


def _recording(result: Result, given: str | Path | None) -> Path:
    if "sha256" not in result.run["input"]:
        raise MienError(f"{result.folder} is the result of a stream, whose pictures weren't kept.")
    path = result.video_path if given is None else Path(given)
    if path is None:
        raise MienError(f"The recording of {result.folder} has moved. Name it with --video.")
    if not path.exists():
        raise MienError(f"{path} does not exist.")
    if content_hash(path) != result.run["input"]["sha256"]:
        raise MienError(f"{path} is not the recording that {result.folder} was coded from.")
    return path
