"""Who speaks when. No word is recognised, and no sound is stored."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mien.pipeline.context import Findings, FrameMeasurer, Interpreting, Joining, Measuring
from mien.results import Coding, Result
from mien.results.schema import PERSON, count, number
from mien.results.storage.columns import read_fields
from mien.results.storage.folder import FRAMES
from mien.signal import SIGNALS, Signal, Table
from mien.speech import SPEAKING, SPEECH

if TYPE_CHECKING:
    from mien.speech.listening import Listener
    from mien.video import Frame, Video

_RECORDS = "voice.npz"
_AHEAD_S = 8.0
_TURNS = (
    PERSON,
    number("start_s", "start of the turn: speech until someone else takes over"),
    number("end_s", "end of the turn"),
    count("pauses", "silences of 0.8 s or more within it"),
    number("pause_s", "their total length"),
    number("gap_s", "since the end of another's turn; negative if they overlap"),
)


class _Measurer(FrameMeasurer):
    """Listens on the storing thread, and keeps pace with the pictures."""

    def __init__(self, given: Measuring) -> None:
        self._given, self._end_s, self._asked_s = given, 0.0, 0.0
        self._listener = _listener_of(given.video) if given.video else None

    def update(self, frame: "Frame", found: Findings) -> None:
        self._end_s = frame.time_s + 1 / self._given.fps
        if self._listener and self._end_s > self._asked_s:
            self._asked_s = self._end_s + _AHEAD_S
            self._given.later(partial(self._listener.advance, self._asked_s))

    def close(self) -> None:
        _store(self._listener, self._end_s, self._given.folder)


def _join(given: Joining) -> None:
    """Chunks hear nothing: the whole sound is quickly measured, and is judged as a whole."""
    last_s = read_fields(given.draft / FRAMES, ["time_s"])["time_s"][-1]
    _store(_listener_of(given.video), last_s + 1 / given.video.fps, given.folder)


def _listener_of(video: "Video") -> "Listener | None":
    sound = video.sound()
    if not (first := next(sound, None)):
        return None
    from mien.models import fetch
    from mien.speech import listening
    from mien.speech.sound import blocks_of

    return listening.Listener(blocks_of(chain([first], sound)), fetch("voice_activity"))


def _store(listener: "Listener | None", end_s: float, folder: Path) -> None:
    from mien.speech.listening import NO_ACOUSTICS

    heard = listener.acoustics(end_s) if listener else NO_ACOUSTICS
    np.savez(folder / _RECORDS, records=heard.records, timbres=heard.timbres)


def _interpret(recording: Interpreting) -> Coding:
    from mien.pipeline.interpret.speech import code_speech
    from mien.speech.listening import Acoustics

    with np.load(recording.records("speech") / _RECORDS) as stored:
        return code_speech(recording, Acoustics(**stored))


def _turn_rows(result: Result) -> Iterator[tuple]:
    from mien.measures.turns import turns_of

    for turn in turns_of(result.coding, result.timeline):
        pauses_s = [end_s - start_s for start_s, end_s in turn.pauses]
        yield turn.person, turn.start_s, turn.end_s, len(pauses_s), float(sum(pauses_s)), turn.gap_s


SIGNALS.add(
    Signal(
        name="speech",
        version=2,
        needs=("face", "shots"),
        measure=_Measurer,
        join=_join,
        measures_alone=True,
        interpret=_interpret,
        tables=(Table("turns", _TURNS, rows=_turn_rows),),
        events={SPEAKING: "#d98a1f", SPEECH: "#a89372"},
    )
)
