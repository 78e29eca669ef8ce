"""`mien code`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import options
from mien.cli.messages import fail
from mien.cli.progress import FrameProgress
from mien.cli.table import describe
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.pipeline.settings import Settings
    from mien.study.jobs import Outcome


def code(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="Videos, folders of videos or numbered frames, study sheets."),
    ],
    out: options.Out = Path("mien-results"),
    only: options.Only = None,
    masks: options.Masks = False,
    settings: options.SettingsFile = None,
    start: options.Start = None,
    end: options.End = None,
    fps: options.Fps = None,
    fields: options.Fields = False,
    focal_length: options.FocalLength = None,
    model: options.Model = None,
    rest: options.Rest = None,
    rest_from: options.RestFrom = None,
    longest_blink: options.LongestBlink = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="How many videos to code at once.  [default: one for each core]"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Code on this Dask cluster.")
    ] = None,
) -> None:
    """Code videos: people, movement, head pose and facial actions."""
    chosen = options.settings_from(
        settings,
        only=only,
        masks=masks,
        start_s=options.seconds(start),
        end_s=options.seconds(end),
        fps=fps,
        fields=fields,
        focal_length_px=focal_length,
        model=model,
        rest_s=options.span(rest),
        rest_from=rest_from,
        longest_blink_s=longest_blink,
    )
    is_done = None
    if len(inputs) == 1 and scheduler is None:
        is_done = _code_alone(inputs[0], out, chosen)
    if is_done is None:
        is_done = _code_many(inputs, out, chosen, workers, scheduler)
    raise typer.Exit(not is_done)


def _code_alone(path: Path, out: Path, settings: "Settings") -> bool | None:
    """None if `path` is, or must be treated as, part of a study."""
    from mien.study.entries import is_sheet
    from mien.study.register import Register, is_registered, stem_of
    from mien.video import find_videos

    if is_sheet(path) or is_registered(out) or find_videos(path) != [path]:
        return None
    try:
        if Register(out).is_free_for(stem_of(path), path):
            return code_one(path, out / stem_of(path), settings)
    except MienError:
        # Another job may have taken the name meanwhile.
        if Register(out).is_free_for(stem_of(path), path):
            raise
    return None


def _code_many(
    inputs: list[Path], out: Path, settings: "Settings", workers: int | None, scheduler: str | None
) -> bool:
    from mien.study.batch import code_study

    outcomes: list[Outcome] = []

    def tell(outcome: "Outcome", done: int, count: int) -> None:
        outcomes.append(outcome)
        if outcome.error or outcome.loss:
            fail(f"{outcome.name}: {outcome.error or outcome.loss}")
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


def code_one(path: Path, folder: Path, settings: "Settings") -> bool:
    """Code a recording with progress shown, say how it went, and return whether it is complete."""
    from mien.study.recording import Result, code_recording, describe_loss

    with FrameProgress(path.name) as progress:
        ran = code_recording(path, folder, settings, progress=progress)
    result = Result(folder)
    speed = f" at {progress.frames_per_s:.0f} a second" if progress.frames_per_s else ""
    print(f"{folder}: {result.run['frames']} frames{speed if ran else ', up to date'}")
    if not result.complete:
        fail(f"{path} is only partly coded: {describe_loss(result)}")
    return result.complete
