"""`mien live`."""

import json
import logging
import math
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import options
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.results import Event
    from mien.video import LostSpan

# Each system has only some of these.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")

_log = logging.getLogger(__name__)


def live(
    source: Annotated[
        str,
        typer.Argument(
            envvar="MIEN_SOURCE",
            help="A camera's number, or an rtsp://, udp:// or http:// address.",
        ),
    ],
    out: options.Out = Path("mien-results"),
    only: options.Only = None,
    masks: options.Masks = False,
    settings: options.SettingsFile = None,
    end: options.End = None,
    fps: Annotated[float | None, typer.Option(help="The rate to ask a camera for.")] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The picture size to ask a camera for.")
    ] = None,
    fields: options.Fields = False,
    focal_length: options.FocalLength = None,
    model: options.Model = None,
    rest: options.Rest = None,
    rest_from: options.RestFrom = None,
    longest_blink: options.LongestBlink = None,
    give_up: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="Stop after so long with no connection.  [default: never]",
        ),
    ] = None,
) -> None:
    """Code a camera or a stream. Events are printed as JSON Lines; Ctrl-C writes the result."""
    from mien.video.live import LiveVideo
    from mien.video.sources import find_source

    chosen = options.settings_from(
        settings,
        only=only,
        masks=masks,
        end_s=options.seconds(end),
        fps=fps,
        fields=fields,
        focal_length_px=focal_length,
        model=model,
        rest_s=options.span(rest),
        rest_from=rest_from,
        longest_blink_s=longest_blink,
    )
    if chosen.start_s:
        raise MienError("start_s is for files: a stream is coded from its first frame.")
    stop = threading.Event()
    video = LiveVideo(
        find_source(source, fps=chosen.fps, size=_size(size)),
        fields=chosen.fields,
        give_up_s=math.inf if give_up is None else give_up,
        stop=stop,
    )
    from mien.pipeline.live import code_live
    from mien.report import write_report

    with _stopping_on_signals(stop):
        folder = code_live(video, out, chosen, tell=partial(_print, stop=stop), report=write_report)
    _log.info("%s: written. %d frames were dropped.", folder, video.dropped)
    raise typer.Exit(any(span.end_s is None for span in video.lost))


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", text)):
        raise MienError(f"--size must be a width and a height, such as 1280x720, not {text!r}.")
    return int(sides[1]), int(sides[2])


def _print(news: "Event | LostSpan", stop: threading.Event) -> None:
    from mien.video import LostSpan

    if isinstance(news, LostSpan):
        until = "the end" if news.end_s is None else f"{news.end_s:.2f} s"
        _log.warning("Nothing is coded from %.2f s to %s: %s.", news.start_s, until, news.reason)
        line: dict[str, Any] = {
            "person": None,
            "action": "lost",
            "onset_s": news.start_s,
            "offset_s": news.end_s,
            "reason": news.reason,
        }
    else:
        line = {name: value for name, value in asdict(news).items() if name != "status"}
    rounded = {k: round(v, 6) if isinstance(v, float) else v for k, v in line.items()}
    try:
        print(json.dumps(rounded), flush=True)
    except OSError:  # the reader has gone, as after `| head`, but the result is still wanted
        stop.set()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """A second Ctrl-C does no more than the first, or impatience would cost the whole session."""
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
