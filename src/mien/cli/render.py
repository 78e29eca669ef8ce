"""`mien render`."""

from pathlib import Path
from typing import Any

import click

from mien.cli import options
from mien.cli.progress import FrameProgress


@click.command()
@click.argument("result", type=Path)
@click.option("-o", "--out", type=Path, help="A new .mp4, or a folder.  [default: RESULT/private]")
@click.option(
    "--view",
    type=options.one_of("overlay", "scene", "face"),
    default="overlay",
    help="scene adds the components and the mask; face adds the mesh and the frontal warp.",
)
@options.start
@options.end
@click.option("--video", type=Path, help="The recording, if it has moved.")
def render(result: Path, out: Path | None, **choices: Any) -> None:
    """Write a video with the results drawn on it.

    RESULT is a folder that `mien code` wrote.
    """
    from mien.study.recording import Result

    with FrameProgress(result.name) as progress:
        path = Result(result).render(out, progress=progress, **choices)
    print(path)
