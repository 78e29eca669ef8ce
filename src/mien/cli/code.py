"""`mien code`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mien.cli import options
from mien.cli.messages import fail
from mien.cli.progress import FrameProgress
from mien.cli.table import describe
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.pipeline.settings import Settings
    from mien.study.batch.jobs import Outcome


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=Path)
@options.out()
@options.start
@options.settings
@click.option("--fps", type=float, help="The rate of a folder of frames.  [default: 25]")
@click.option(
    "--replace", is_flag=True, help="Let this run hold less time or fewer signals than the last."
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="COUNT",
    help="How many processes code at once.  [default: one for each core]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Code on this Dask cluster.")
def code(
    inputs: tuple[Path, ...],
    out: Path,
    settings: Path | None,
    workers: int | None,
    scheduler: str | None,
    **choices: Any,
) -> int:
    """Code videos: people, movement, faces, gaze and speech.

    INPUTS are videos, folders of videos or of numbered frames, and study sheets.
    """
    chosen = options.settings_from(settings, choices)
    is_done = None
    if len(inputs) == 1 and scheduler is None:
        is_done = _code_alone(inputs[0], out, chosen, workers)
    if is_done is None:
        is_done = _code_many(list(inputs), out, chosen, workers, scheduler)
    return int(not is_done)


def _code_alone(path: Path, out: Path, settings: "Settings", workers: int | None) -> bool | None:
    """None if `path` is, or must be treated as, part of a study."""
    from mien.study.batch.manifest import Manifest, is_registered, stem_of
    from mien.study.sheet.entries import is_sheet
    from mien.video import find_videos

    if is_sheet(path) or is_registered(out) or find_videos(path) != [path]:
        return None
    try:
        if Manifest(out).is_free_for(stem_of(path), path):
            return _code_one(path, out / stem_of(path), settings, workers)
    except MienError:
        # Another job may have taken the name meanwhile.
        if Manifest(out).is_free_for(stem_of(path), path):
            raise
    return None


def _code_many(
    inputs: list[Path], out: Path, settings: "Settings", workers: int | None, scheduler: str | None
) -> bool:
    from mien.study.batch.run import code_study

    outcomes: list[Outcome] = []

    def tell(outcome: "Outcome", done: int, count: int) -> None:
        outcomes.append(outcome)
        if outcome.error:
            fail(f"{outcome.name}: {outcome.error}")
        elif outcome.loss:
            fail(f"{outcome.name}: it is only partly coded: {outcome.loss}.")
        elif outcome.ran:
            print(f"[{done}/{count}] {out / outcome.name}", flush=True)

    study = code_study(
        inputs, out, settings=settings, workers=workers, scheduler=scheduler, progress=tell
    )
    failed = sum(bool(outcome.error) for outcome in outcomes)
    coded = sum(outcome.ran for outcome in outcomes)
    print(f"{coded} coded, {len(outcomes) - coded - failed} up to date, {failed} failed")
    describe(study, out)
    return not any(outcome.error or outcome.loss for outcome in outcomes)


def _code_one(path: Path, folder: Path, settings: "Settings", workers: int | None) -> bool:
    """Code a recording with progress shown, say how it went, and return whether it is complete."""
    from mien.cli.findings import findings
    from mien.study.recording import Result, code_recording

    with FrameProgress(path.name) as progress:
        ran = code_recording(path, folder, settings, threads=workers or 0, progress=progress)
    result = Result(folder)
    speed = f" at {progress.frames_per_s:.0f} a second" if progress.frames_per_s else ""
    print(f"{folder}: {result.run['frames']} frames{speed if ran else ', up to date'}")
    print(findings(result))
    if result.loss:
        fail(f"{path} is only partly coded: {result.loss}.")
    return result.complete
