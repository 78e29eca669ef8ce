"""`mien code`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import options
from mien.cli.messages import fail
from mien.cli.progress import FrameProgress
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.pipeline.settings import Settings


def code(
    inputs: Annotated[
        list[Path], typer.Argument(help="Videos, folders of videos or of numbered frames.")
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
) -> None:
    """Code videos: people, movement, head pose and facial actions."""
    from mien.video import find_videos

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
    failed = False
    for given in inputs:
        for path in find_videos(given):
            place = path.relative_to(given).with_suffix("") if path != given else path.stem
            try:
                failed |= not code_one(path, out / place, chosen)
            except MienError as error:
                fail(error)
                failed = True
    raise typer.Exit(failed)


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
