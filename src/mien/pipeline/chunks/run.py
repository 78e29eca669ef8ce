"""Measure a recording's chunks on all the cores given, and join them."""

import gc
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mien.errors import MienError
from mien.pipeline.settings import Settings
from mien.pipeline.source import open_video
from mien.processes import Progress, Worker, WorkerCrashError, calling_threads
from mien.signal import SIGNALS, Signal
from mien.video import Video
from mien.video.decoding import LostSpan
from mien.video.reader import NoFramesError

if TYPE_CHECKING:
    from mien.pipeline.chunks.joining import MeasuredChunk

_CHUNKS, _OPENING = "private/chunks", "opening"
_PROGRESS_FRAMES, _PROGRESS_S = 16, 0.1


@dataclass(frozen=True)
class _Plan:
    """All that a worker needs to measure any one chunk."""

    path: Path
    folder: Path
    settings: Settings
    signals: list[str]
    starts_s: list[float]
    threads: int


def measure_in_chunks(
    video: Video,
    draft: Path,
    settings: Settings,
    signals: Sequence[Signal],
    starts_s: list[float],
    *,
    cores: int,
    progress: Progress,
) -> list[LostSpan]:
    """Measure into `draft`, and return the time that was lost. `progress` gets the frames done."""
    processes, names = min(cores, len(starts_s)), [signal.name for signal in signals]
    plan = _Plan(video.path, draft / _CHUNKS, settings, names, starts_s, cores // processes)
    try:
        measured = _measure_all(plan, processes, progress)
    except WorkerCrashError as error:
        raise MienError(f"{video.path}: {error}.") from None
    lost = _join(measured, video, draft, settings, signals)
    shutil.rmtree(plan.folder)
    return lost


def _measure_all(plan: _Plan, processes: int, progress: Progress) -> "list[MeasuredChunk]":
    # The last chunk goes first, so that none waits for an opening which nobody is working on.
    frames, measured = [0] * len(plan.starts_s), {}
    due = reversed(range(len(frames)))
    others: list[Future[None]] = []

    def work(measure: "Callable[..., MeasuredChunk]", tell: Callable[[], None]) -> None:
        def count(number: int, done: int) -> None:
            frames[number] = done
            tell()

        for number in due:
            measured[number] = measure(plan, number, progress=partial(count, number))

    def report() -> None:
        for future in filter(Future.done, others):
            future.result()
        progress(sum(frames))

    with calling_threads(processes) as threads, ExitStack() as workers:
        for _ in range(processes - 1):
            worker = workers.enter_context(closing(Worker()))
            call = partial(worker.call, _measure_chunk)
            others.append(threads.submit(work, call, lambda: None))
        work(_measure_chunk, report)
        while wait(others, _PROGRESS_S, FIRST_EXCEPTION).not_done:
            report()
        report()
    return [measured[number] for number in range(len(frames))]


def _measure_chunk(plan: _Plan, number: int, progress: Progress) -> "MeasuredChunk":
    from mien.pipeline.chunks.handover import LaterChunks, Opening
    from mien.pipeline.chunks.joining import MeasuredChunk
    from mien.pipeline.measure.file import measuring

    gc.collect()  # the last chunk's trackers, which hold networks and frames in cycles
    draft, settings = plan.folder / str(number), plan.settings
    shutil.rmtree(draft, ignore_errors=True)  # what a worker that crashed has left
    openings = [(n, at_s, plan.folder / f"{n}.{_OPENING}") for n, at_s in enumerate(plan.starts_s)]
    done, handover = 0, None
    opening = Opening(openings[number][2])
    later = LaterChunks(openings[number + 1 :], lambda: progress(done))
    video = open_video(plan.path, settings)
    if number:
        video.skip_to(plan.starts_s[number])
    signals = [SIGNALS[name] for name in plan.signals]
    try:
        with measuring(video, draft, settings, signals, plan.threads, is_chunk=True) as run:
            measurer, frames = run
            for done, frame in enumerate(frames, 1):
                if handover := later.handover(frame, measurer.sightings):
                    break
                opening.update(frame, measurer.sightings)
                if done % _PROGRESS_FRAMES == 1:
                    progress(done)
    except NoFramesError:
        # The file is shorter than it says. An earlier chunk goes on to its real end.
        if not number:
            raise
        opening.publish()
        return MeasuredChunk(draft, [], {}, None)
    opening.publish()
    return MeasuredChunk(draft, video.lost, measurer.summaries(), handover)


def _join(
    measured: "Sequence[MeasuredChunk]",
    video: Video,
    draft: Path,
    settings: Settings,
    signals: Sequence[Signal],
) -> list[LostSpan]:
    from mien.pipeline.chunks.joining import in_turn, write_records
    from mien.pipeline.context import Joining
    from mien.pipeline.threads import libraries_unthreaded
    from mien.results.storage.folder import FRAMES, MEASURED

    chunks = in_turn(measured, SIGNALS)
    frames = (chunk.records(chunk.measured.draft / FRAMES) for chunk in chunks)
    write_records(draft / FRAMES, (piece for pieces in frames for piece in pieces))
    with libraries_unthreaded():
        for signal in signals:
            assert signal.join
            (folder := draft / MEASURED / signal.name).mkdir(exist_ok=True)
            signal.join(Joining(draft, folder, settings, video, chunks))
    return [
        span
        for chunk in chunks
        for span in chunk.measured.lost
        if chunk.start_s <= span.start_s < chunk.end_s
    ]
