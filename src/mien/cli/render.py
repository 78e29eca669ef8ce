"""`mien render`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mien.cli import options
from mien.cli.progress import FrameProgress


class View(StrEnum):
    overlay = "overlay"
    scene = "scene"
    face = "face"


def render(
    result: Annotated[Path, typer.Argument(help="A result folder that `mien code` wrote.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A new .mp4, or a folder.  [default: RESULT/private]"),
    ] = None,
    view: Annotated[
        View,
        typer.Option(
            case_sensitive=False,
            help="scene adds the components and the mask; face adds the mesh and the frontal warp.",
        ),
    ] = View.overlay,
    start: options.Start = None,
    end: options.End = None,
    video: Annotated[Path | None, typer.Option(help="The recording, if it has moved.")] = None,
) -> None:
    """Write a video with the results drawn on it."""
    from mien.report.render import render as render_video
    from mien.results import Result

    with FrameProgress(result.name) as progress:
        path = render_video(
            Result(result),
            out,
            view=view.value,
            start_s=options.seconds(start),
            end_s=options.seconds(end),
            video=video,
            progress=progress,
        )
    print(path)
