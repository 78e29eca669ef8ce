"""The foreground: masks, motion energy in zones, and changes of light and camera."""

from mien.pipeline.context import FrameMeasurer, Interpreting, Joining, Measuring
from mien.results import Coding
from mien.results.schema import FRAME, number, text
from mien.signal import SIGNALS, Lane, Signal, Table

_ZONES = (
    *FRAME,
    text("zone", "the zone's name in the settings"),
    number("motion_energy", "share of the picture that changed in the zone in the last 0.1 s"),
)


def _measure(given: Measuring) -> FrameMeasurer:
    from mien.pipeline.measure.foreground import ForegroundMeasurer

    return ForegroundMeasurer(given)


def _join(given: Joining) -> None:
    from mien.pipeline.chunks.joining import join_records
    from mien.pipeline.interpret.foreground import ZONES

    join_records(given.chunks, "foreground", given.folder, ZONES)


def _interpret(recording: Interpreting) -> Coding:
    from mien.pipeline.interpret.foreground import write_foreground

    return write_foreground(recording)


SIGNALS.add(
    Signal(
        name="foreground",
        version=4,
        needs=("shots",),
        measure=_measure,
        join=_join,
        settings=("masks", "zones", "excluded"),
        files=("masks.mkv",),
        samples_ahead=True,
        interpret=_interpret,
        tables=(Table("zones", _ZONES, owner="zone"),),
        lanes=(Lane("motion", "zones", ("motion_energy",), "movement"),),
        events={"light_change": "#1fa2b8", "camera_move": "#cc62a0"},
    )
)
