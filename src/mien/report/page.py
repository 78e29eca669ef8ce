"""`report.html`: one file, with its styles, scripts and data inside."""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from mien.files import replacing
from mien.report import playback, series
from mien.report.state import page_state
from mien.results import Result

FILENAME = "report.html"

_STYLES = ("base", "layout", "timeline", "panels")
# They share one scope. Each may use, as it loads, what those before it define.
_SCRIPTS = (
    *("dom", "store", "series", "player", "source", "view", "queue", "edits", "overlay"),
    *("lanes", "timeline", "ruler", "pointer", "inspector", "tracks", "summary", "paths"),
    *("commands", "main"),
)


def write_report(result: Result, folder: Path | None = None, *, home: Path | None = None) -> None:
    """Write the page, and what leads it to the video, into `folder`, which will move to `home`."""
    folder = folder or result.folder
    playback.link_video(result, folder, home or folder)
    write_page(result, folder)


def write_page(result: Result, folder: Path | None = None) -> None:
    """Write the page alone, as is needed after an edit."""
    with replacing((folder or result.folder) / FILENAME) as draft, draft.open("wb") as file:
        file.writelines(page_parts(result))


def page_parts(result: Result, *, editable: bool = False) -> Iterator[bytes]:
    """The page in pieces, so that a long recording's is never in memory whole."""
    styles = "".join(_asset(f"{name}.css") for name in _STYLES)
    before, after = _asset("page.html").replace("/* styles */", styles).split("<!-- data -->")
    yield before.encode()
    yield _data("state", page_state(result) | {"editable": editable})
    yield from (_data("frames", piece) for piece in series.packed_frames(result))
    yield from (_data("piece", piece) for piece in series.packed_pieces(result))
    yield after.replace("/* scripts */", "".join(_asset(f"{n}.js") for n in _SCRIPTS)).encode()


def _asset(name: str) -> str:
    return (files("mien.report") / "web" / name).read_text(encoding="utf-8")


def _data(kind: str, value: object) -> bytes:
    # With no "<" in it, no name can end the element.
    text = json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f'<script type="application/json" data-kind="{kind}">{text}</script>\n'.encode()
