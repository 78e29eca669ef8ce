"""The main job, for many recordings: `mien.code_study`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from mien.errors import MienError
from mien.pipeline import reuse
from mien.pipeline.settings import Settings
from mien.processes import cores
from mien.results.storage.folder import is_result
from mien.study import DEFAULT_OUT
from mien.study.batch.cluster import Cluster
from mien.study.batch.jobs import Job, Outcome
from mien.study.batch.manifest import STUDY_FILES, Manifest, stem_of
from mien.study.batch.workers import LocalWorkers
from mien.study.recording import Result, is_current
from mien.study.sheet.entries import Entry, is_sheet
from mien.study.sheet.reader import read_sheet
from mien.study.study import Study, write_study

Progress = Callable[[Outcome, int, int], None]

_log = logging.getLogger(__name__)


@dataclass
class _Inputs:
    """Each dictionary is by video."""

    folders: list[Path] = field(default_factory=list)
    entries: dict[Path, Entry] = field(default_factory=dict)
    wanted: dict[Path, PurePosixPath] = field(default_factory=dict)
    sheets: dict[Path, Path] = field(default_factory=dict)


def code_study(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path = DEFAULT_OUT,
    *,
    settings: Settings | Mapping[str, Any] | str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Study:
    """Code `inputs`, which are study sheets, videos and folders, into `out`, with its tables.

    What is up to date is skipped. A recording that fails doesn't stop the others: it has empty
    rows in the table, and is among those that `needs_a_look`. `workers` is the number of
    processes, by default one for each core; `scheduler` is the address of a Dask cluster to use
    instead. `progress` gets each outcome, the number done and the number in all. `settings` is a
    `Settings`, a dictionary or a settings file, and other keywords change single settings.
    """
    if workers is not None and (workers < 1 or scheduler):
        raise MienError("Give one or more workers, or a scheduler, which has its own")
    chosen = Settings.of(settings, **changes)
    chosen.record()  # A missing model is one problem, and not one of each recording.
    paths = {name: getattr(chosen, name) for name in ("model", "rest_from")}
    chosen = chosen.changed(**{name: Path(p).resolve() for name, p in paths.items() if p})
    out = Path(out).resolve()
    given = _gather([inputs] if isinstance(inputs, str | Path) else inputs, out, chosen)
    own = {video: entry.settings(chosen) for video, entry in given.entries.items()}
    with Manifest.changing(out) as manifest:
        names = manifest.enrol(given.wanted, given.sheets)
        _forget_removed(manifest, given)
    jobs = [Job(out, name, given.entries[video], own[video]) for video, name in names.items()]
    for job in jobs:
        _refuse_losing_time(job)
    errors = {}
    for done, outcome in enumerate(_outcomes(jobs, workers, scheduler), 1):
        errors[outcome.name] = outcome.error
        for warning in outcome.warnings:
            _log.warning("%s: %s", outcome.name, warning)
        if progress is not None:
            progress(outcome, done, len(jobs))
        elif outcome.error:
            _log.warning("%s has no result: %s", outcome.name, outcome.error)
    with Manifest.changing(out) as manifest:
        for name, error in errors.items():
            manifest.set_error(name, error)
    return write_study(out)


def _gather(inputs: Iterable[str | Path], out: Path, settings: Settings) -> _Inputs:
    given = _Inputs()
    for path in sorted(map(Path, inputs), key=lambda path: not is_sheet(path)):
        if path.resolve() in [out / name for name in STUDY_FILES]:
            raise MienError(f"{path} has the name of a file that Mien writes there. Rename it")
        if not is_sheet(path):
            given.folders += [path.resolve()] * path.is_dir()
            for video, name in _videos(path):
                given.entries.setdefault(video, Entry(video))
                given.wanted.setdefault(video, name)
            continue
        for entry in read_sheet(path, must_exist=["file"], zones=settings.zones):
            if given.sheets.setdefault(entry.video, path.resolve()) != path.resolve():
                raise MienError(f"{entry.video} is in both {given.sheets[entry.video]} and {path}")
            given.entries[entry.video] = entry
            given.wanted[entry.video] = PurePosixPath(stem_of(entry.video))
    return given


def _forget_removed(manifest: Manifest, given: _Inputs) -> None:
    """A bad file that is gone from a folder that is coded again was removed on purpose."""
    for name in manifest.names:
        video = manifest.video(name)
        is_gone = not video.exists() and any(map(video.is_relative_to, given.folders))
        has_nothing = not manifest.sheet(name) and not is_result(manifest.out / name)
        if is_gone and has_nothing and video.parent.is_dir() and video not in given.entries:
            manifest.forget(name)


def _videos(path: Path) -> Iterator[tuple[Path, PurePosixPath]]:
    """Each with the name that it wants. A missing file is a recording that will fail."""
    from mien.video import find_videos

    for video in find_videos(path) if path.is_dir() else [path]:
        above = video.relative_to(path).parent.parts if video != path else ()
        yield video.resolve(), PurePosixPath(*above, stem_of(video))


def _outcomes(jobs: list[Job], workers: int | None, scheduler: str | None) -> Iterator[Outcome]:
    due = []
    for job in jobs:
        if _is_done(job):
            yield Outcome(job.name, loss=Result(job.out / job.name).loss)
        else:
            due.append(job)
    if not due:
        return
    # The longest go first, so that no worker is left with a long one when the others are done.
    due.sort(key=lambda job: -job.entry.video.stat().st_size if job.entry.video.exists() else 0)
    count = min(workers or cores(), len(due))
    _log.info("Coding %d of %d recordings.", len(due), len(jobs))
    if not scheduler:
        due = [replace(job, threads=max((workers or cores()) // count, 1)) for job in due]
    with closing(Cluster(scheduler) if scheduler else LocalWorkers(count)) as pool:
        busy = set()
        for outcome in pool.run(due):
            if outcome.busy:
                busy.add(outcome.name)
            else:
                yield outcome
        # Another job that shares the folder had these. If it has died since, they are coded here.
        yield from pool.run([replace(job, waits=True) for job in due if job.name in busy])


def _refuse_losing_time(job: Job) -> None:
    """A trial on part of each video ends the run here, or the tables would list all as failed."""
    if job.settings.start_s or job.settings.end_s:
        earlier = None
        with suppress(MienError, OSError):
            result = Result(job.out / job.name)
            earlier = result if result.video_path == job.entry.video else None
        reuse.keeping(earlier, job.settings)


def _is_done(job: Job) -> bool:
    with suppress(MienError, OSError):  # The job itself will meet this again, and report it.
        return is_current(job.entry.video, job.out / job.name, job.settings)
    return False
