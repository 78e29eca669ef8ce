"""Code one file into a draft, and make the draft a result."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.pipeline import reuse, source
from mien.pipeline.chunks.plan import chunk_starts_s
from mien.pipeline.chunks.run import measure_in_chunks
from mien.pipeline.interpret.run import interpret
from mien.pipeline.measure.file import measuring
from mien.pipeline.settings import Settings
from mien.pipeline.threads import ahead
from mien.processes import cores
from mien.results.storage.folder import edit_lock, publish
from mien.results.storage.writer import summarise_draft
from mien.signal import Signal
from mien.video import Video
from mien.video.decoding import LostSpan

if TYPE_CHECKING:
    from mien.video.live import LiveVideo

# Called with the frames done so far, and about how many there are in all, if that is known.
Progress = Callable[[int, int | None], None]
# Writes a result's report into a draft; `home` is where the draft will end up.
Reporter = Callable[..., None]

SOURCE_ENTRIES = ("input", "width", "height", "fps", "lost", "clock_offset_s")

_log = logging.getLogger(__name__)


def measure(
    video: Video,
    draft: Path,
    settings: Settings,
    signals: Sequence[Signal],
    *,
    threads: int,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Measure some signals into a draft. Returns the `SOURCE_ENTRIES` of `run.json`.

    `threads` is the number of cores to use, or 0 for all.
    """
    expected = round(video.span_s * video.fps) if video.span_s else None
    threads, starts_s = threads or cores(), chunk_starts_s(video, settings, signals)

    def report(done: int) -> None:
        if progress and done:
            progress(done, expected)

    with ahead(map(source.content_hash, [video.path]), int(threads > 1)) as digests:
        if len(starts_s) > 1:
            lost = measure_in_chunks(
                video, draft, settings, signals, starts_s, cores=threads, progress=report
            )
        else:
            with measuring(video, draft, settings, signals, threads) as (_, frames):
                for done, _frame in enumerate(frames, 1):
                    report(done)
            lost = video.lost
        return source_entries(video, lost, sha256=next(digests))


def source_entries(
    video: "Video | LiveVideo", lost: Sequence[LostSpan], **identity: str
) -> dict[str, Any]:
    """The `SOURCE_ENTRIES` of a video that has been read to its end."""
    spans = [asdict(span) for span in lost]
    values = identity, video.width, video.height, video.fps, spans, video.clock_offset_s
    return dict(zip(SOURCE_ENTRIES, values, strict=True))


def finish(
    draft: Path, folder: Path, settings: Settings, measured: dict[str, Any], report: Reporter
) -> None:
    """Interpret a measured draft, and publish it as `folder` under that folder's edits."""
    interpret(draft, settings, measured | {"signals": reuse.signal_entries(draft, settings)})
    with edit_lock(folder):
        result = summarise_draft(draft, folder)
        report(result, draft, home=folder)
        publish(draft, folder, result.run)
    for unfit in result.unfit_edits:
        _log.warning("%s: an edit no longer fits, and is kept: %s.", folder, unfit)
