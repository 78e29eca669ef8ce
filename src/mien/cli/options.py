"""The options that set `Settings`, for each command that codes."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mien.errors import MienError

if TYPE_CHECKING:
    from mien.pipeline.settings import Settings


class Half(StrEnum):
    scene = "scene"
    face = "face"


Out = Annotated[Path, Option("--out", "-o", help="The folder that results go in.")]
SettingsFile = Annotated[
    Path | None, Option("--settings", help="A TOML file of zones and settings.")
]
Only = Annotated[Half | None, Option(case_sensitive=False, help="Run one half alone.")]
Masks = Annotated[bool, Option("--masks", help="Keep the foreground masks.")]
Fps = Annotated[float | None, Option(help="The rate of a folder of frames.  [default: 25]")]
Start = Annotated[str | None, Option(metavar="TIME", help="Begin at this time, as 90 or 1:30.")]
End = Annotated[str | None, Option(metavar="TIME", help="Stop at this time.")]
Fields = Annotated[bool, Option("--fields", help="Code each field of interlaced video.")]
FocalLength = Annotated[float | None, Option(metavar="PX", help="The camera's, if it is known.")]
Model = Annotated[Path | None, Option(help="An action model from `mien train`.")]
Rest = Annotated[str | None, Option(metavar="START-END", help="A span in which faces are at rest.")]
RestFrom = Annotated[
    Path | None, Option(metavar="RESULT", help="Use another result's resting face.")
]
LongestBlink = Annotated[
    float | None, Option(metavar="SECONDS", help="Longer closures are eyes_closed.  [default: 1]")
]


def settings_from(file: Path | None, **options: Any) -> "Settings":
    """The settings file's values, overridden by the options that were given."""
    from mien.pipeline.settings import Settings

    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    if "only" in given:
        given["only"] = given["only"].value
    return (Settings.read(file) if file else Settings()).changed(**given)


def seconds(text: str | None) -> float | None:
    if text is None:
        return None
    from mien.formats.times import Clock

    return Clock(["0.0"]).seconds(text)


def span(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    from mien.formats.times import read_spans

    if len(spans := read_spans(text)) != 1:
        raise MienError(f"{text!r} must be one span, such as 10-25.")
    return spans[0]
