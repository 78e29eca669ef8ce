"""Progress on standard error: frames a second, and time left."""

import sys
import time
from datetime import timedelta
from typing import Self

# A terminal's line is redrawn often. A log gets a new line now and then.
_TERMINAL_S, _LOG_S = 0.2, 30.0


class FrameProgress:
    """Call it with the frames done and the number expected, if known."""

    def __init__(self, label: str) -> None:
        self._label, self._on_terminal = label, sys.stderr.isatty()
        self._began_s: float | None = None
        self._due_s, self._width = 0.0, 0
        self.frames, self.frames_per_s = 0, 0.0

    def __call__(self, done: int, expected: int | None) -> None:
        now_s, every_s = time.monotonic(), _TERMINAL_S if self._on_terminal else _LOG_S
        if self._began_s is None:
            self._began_s, self._due_s = now_s, now_s + every_s
        elif now_s > self._began_s:
            self.frames, self.frames_per_s = done, (done - 1) / (now_s - self._began_s)
        if now_s < self._due_s or not self.frames_per_s:
            return
        self._due_s = now_s + every_s
        line = f"{self._label}: {done} frames, {self.frames_per_s:.0f} a second"
        if expected:
            left = timedelta(seconds=round(max(expected - done, 0) / self.frames_per_s))
            line += f", {min(done / expected, 0.99):.0%}, {left} left"
        self._show(line)

    def _show(self, line: str) -> None:
        if self._on_terminal:
            print(line.ljust(self._width), end="\r", file=sys.stderr, flush=True)
            self._width = len(line)
        elif line:
            print(line, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")
