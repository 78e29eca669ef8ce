"""What a signal is. Each file of `mien.signals` adds one to `SIGNALS`.

A signal may measure, which streams frames into records of its own, and it may interpret, which
reads whole records and gives events and tables. The schema, the report's lanes, plots, exports and
reruns all follow from what it declares here.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Literal, Protocol

from mien.registry import Registry

if TYPE_CHECKING:
    from mien.face import Face
    from mien.pipeline.context import Findings, FrameMeasurer, Interpreting, Joining, Measuring
    from mien.pipeline.settings import Settings
    from mien.results import Coding, Event, Result
    from mien.results.schema import Column

# Names that `only` takes for several signals at once.
GROUPS = {"scene": ("foreground", "body")}


@dataclass(frozen=True)
class Table:
    """A Parquet file that `interpret` writes or, with `rows`, a CSV file that follows edits."""

    name: str
    columns: "tuple[Column, ...]"
    owner: str | None = "person"
    """The column that says whose each row is. None if the rows are of the whole picture."""
    shown: str = ""
    """A pattern for the columns that the report and overlays need, besides those of lanes."""
    is_private: bool = False
    rows: "Callable[[Result], Iterable[tuple]] | None" = None
    """Computes the table from a result with its edits applied."""

    @property
    def file(self) -> str:
        """Its path within a result."""
        return f"{'private/' * self.is_private}{self.name}.{'csv' if self.rows else 'parquet'}"


@dataclass(frozen=True)
class Lane:
    """Columns of a table, drawn over time for each of its owners in the report and in plots."""

    label: str
    table: str
    columns: tuple[str, ...]
    what: str
    """The action or measure whose unobservable time is hatched."""
    unit: str = ""
    is_signed: bool = False
    colours: tuple[str, ...] = ()
    """One for each column. Without them, the person's own."""


class LiveInterpreter(Protocol):
    """Finds a signal's events in a stream, from the past alone."""

    def update(
        self, time_s: float, faces: "Mapping[str, Face]", found: "Findings"
    ) -> "Iterable[Event]":
        """The events that have just ended. `faces` are by person."""

    def finish(self) -> "Iterable[Event]":
        """End those under way, at a gap or at the end."""


@dataclass(frozen=True, kw_only=True)
class Signal:
    name: str
    version: int
    """Raise it with any change to what `measure` stores, so that a rerun measures it again."""
    runs: Literal["by_choice", "when_needed", "when_able"] = "by_choice"
    """If `only` names it or is unset; if another signal needs it; or if all that it needs run."""
    needs: tuple[str, ...] = ()
    """Signals that must run too. They measure and interpret first."""
    uses: tuple[str, ...] = ()
    """Signals whose findings it reads while measuring, if they run. They measure first."""
    after: tuple[str, ...] = ()
    """Signals that interpret first, if they run."""

    measure: "Callable[[Measuring], FrameMeasurer] | None" = None
    join: "Callable[[Joining], None] | None" = None
    """Makes one set of records from those of a long recording's chunks. Without it, every signal
    is measured in one go, and gains little from more cores."""
    settings: tuple[str, ...] = ()
    """The settings that `measure` reads."""
    files: tuple[str, ...] = ()
    """What `measure` may write into the result, outside its own folder."""
    measures_alone: bool = False
    """Whether its measurer reads no findings, so that a rerun can spare the signals it needs."""
    samples_ahead: bool = False
    """Whether its measurer takes frames from all over a file before the first one."""
    reads_ahead: bool = False
    """Whether it works on `Findings.coming` and `Frame.quantiser`, more slowly than decoding."""

    interpret: "Callable[[Interpreting], Coding] | None" = None
    live: "Callable[[Settings], LiveInterpreter] | None" = None
    tables: tuple[Table, ...] = ()
    lanes: tuple[Lane, ...] = ()
    events: Mapping[str, str] = field(default_factory=dict)
    """The colour of each kind of event. A name that ends in a colon is a prefix."""
    measures: tuple[str, ...] = ()
    """What it has observable time for, but no events."""


SIGNALS: Registry[Signal] = Registry("mien.signals")


def choices() -> list[str]:
    """The names that `only` takes."""
    return [*(name for name, signal in SIGNALS.items() if signal.runs == "by_choice"), *GROUPS]


def signals_for(only: Iterable[str] | None) -> list[Signal]:
    """The signals that run for some `choices`, or for all, in the order in which they measure."""
    names = {own for name in only or choices() for own in GROUPS.get(name, (name,))}
    while True:
        able = (s for s in SIGNALS.values() if s.runs == "when_able" and names >= set(s.needs))
        more = {need for name in names for need in SIGNALS[name].needs} | {s.name for s in able}
        if more <= names:
            return ordered([SIGNALS[name] for name in names], lambda signal: signal.uses)
        names |= more


def ordered(signals: Iterable[Signal], also_after: Callable[[Signal], tuple]) -> list[Signal]:
    """Each after those that it needs, and otherwise in an order that depends on names alone."""
    named = {signal.name: signal for signal in sorted(signals, key=lambda signal: signal.name)}
    earlier = {name: [*signal.needs, *also_after(signal)] for name, signal in named.items()}
    return [named[name] for name in TopologicalSorter(earlier).static_order() if name in named]


def tables() -> dict[str, Table]:
    return {table.name: table for signal in SIGNALS.values() for table in signal.tables}


def lanes() -> list[Lane]:
    return [lane for signal in SIGNALS.values() for lane in signal.lanes]


def measures() -> set[str]:
    return {measure for signal in SIGNALS.values() for measure in signal.measures}
