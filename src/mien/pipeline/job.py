"""Code one file into a draft, and make the draft a result."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from mien.pipeline import source
from mien.pipeline.interpret import interpret
from mien.pipeline.measure import MASKS, Measurer
from mien.pipeline.settings import Settings
from mien.pipeline.threads import BATCH, ahead, foreseen
from mien.results import Result
from mien.results.folder import MEASURED, edit_lock, publish
from mien.results.writer import summarise_draft
from mien.video import Video

# Called with the frames done so far, and about how many there are in all, if that is known.
Progress = Callable[[int, int | None], None]
# Writes a result's report into a draft; `home` is where the draft will end up.
Reporter = Callable[..., None]

SOURCE_ENTRIES = ("input", "width", "height", "fps", "lost")

# Decoding runs ahead by up to 90 MB of frames.
_AHEAD_PX, _MOST_AHEAD = 60_000_000, 400
# Up to this size one thread decodes faster than faces are tracked, and more only cost CPU time.
_OUTRUNS_FACES_PX = 500_000

_log = logging.getLogger(__name__)


def open_video(path: Path, settings: Settings, threads: int = 0) -> Video:
    s = settings
    opened = partial(Video, path, fps=s.fps, start_s=s.start_s, end_s=s.end_s, fields=s.fields)
    video = opened(threads=threads)
    is_small = video.width * video.height <= _OUTRUNS_FACES_PX
    return opened(threads=1) if is_small and s.only != "scene" and threads != 1 else video


def measure(
    video: Video, draft: Path, settings: Settings, *, threads: int, progress: Progress | None = None
) -> dict[str, Any]:
    """Run stage one. Returns the `SOURCE_ENTRIES` of `run.json`."""
    threaded = threads != 1
    expected = round(video.span_s * video.fps) if video.span_s else None
    lead = min(_AHEAD_PX // (video.width * video.height), _MOST_AHEAD) + 1
    foresight = 2 * BATCH if threaded and settings.only != "scene" else 0
    glimpses = () if settings.only == "face" else chain(video.glimpses(), [None])
    # Hashing and decoding begin while the halves are still being imported.
    with (
        ahead(map(source.content_hash, [video.path]), int(threaded)) as digests,
        ahead(chain(glimpses, video.frames()), lead * threaded) as decoded,
        Measurer(draft, settings, video.fps, threaded=threaded) as measurer,
    ):
        if glimpses:
            measurer.look_ahead(iter(decoded.__next__, None))
        for done, (frame, coming) in enumerate(foreseen(filter(None, decoded), foresight), 1):
            measurer.update(frame, coming)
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
