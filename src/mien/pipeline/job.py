"""Code one file into a draft, and make the draft a result."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mien.pipeline import source
from mien.pipeline.interpret import interpret
from mien.pipeline.measure import MASKS, Measurer
from mien.pipeline.settings import Settings
from mien.pipeline.threads import ahead
from mien.results import Result
from mien.results.folder import MEASURED, edit_lock, publish
from mien.results.writer import summarise_draft
from mien.video import Video

# Called with the frames done so far, and about how many there are in all, if that is known.
Progress = Callable[[int, int | None], None]
# Writes a result's report into a draft; `home` is where the draft will end up.
Reporter = Callable[..., None]

SOURCE_ENTRIES = ("input", "width", "height", "fps", "lost")

_log = logging.getLogger(__name__)


def open_video(path: Path, settings: Settings, threads: int = 0) -> Video:
    s = settings
    return Video(
        path, fps=s.fps, start_s=s.start_s, end_s=s.end_s, fields=s.fields, threads=threads
    )


def measure(
    video: Video, draft: Path, settings: Settings, *, threads: int, progress: Progress | None = None
) -> dict[str, Any]:
    """Run stage one. Returns the `SOURCE_ENTRIES` of `run.json`."""
    threaded = threads != 1
    expected = round(video.span_s * video.fps) if video.span_s else None
    # The hash and the first look begin while the halves are still being imported.
    with (
        ahead(map(source.content_hash, [video.path]), threaded=threaded) as digests,
        ahead(video.glimpses(), threaded=threaded and settings.only != "face") as glimpses,
        Measurer(draft, settings, video.fps, threaded=threaded) as measurer,
    ):
        measurer.look_ahead(glimpses)
        with ahead(video.frames(), threaded=threaded) as frames:
            for done, frame in enumerate(frames, 1):
                measurer.update(frame)
                if progress:
                    progress(done, expected)
        digest = next(digests)
    return {
        "input": {"sha256": digest},
        "width": video.width,
        "height": video.height,
        "fps": video.fps,
        "lost": [asdict(span) for span in video.lost],
    }


def carry_over(earlier: Result, draft: Path) -> dict[str, Any]:
    """Take stage one, and any playable copy, from an earlier run, in place of `measure`."""
    for name in earlier.run["files"]:
        if name.startswith(f"{MEASURED}/") or name.endswith((MASKS, ".mp4")):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(earlier.folder / name, draft / name)
    return {name: earlier.run[name] for name in SOURCE_ENTRIES}


def finish(
    draft: Path, folder: Path, settings: Settings, measured: dict[str, Any], report: Reporter
) -> None:
    """Run stage two on a draft, and publish it as `folder` under that folder's edits."""
    interpret(draft, settings, measured)
    with edit_lock(folder):
        result = summarise_draft(draft, folder)
        report(result, draft, home=folder)
        publish(draft, folder, result.run)
    for unfit in result.unfit_edits:
        _log.warning("%s: an edit no longer fits, and is kept: %s.", folder, unfit)
