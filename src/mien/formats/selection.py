"""A result as it is exported: with a study's names for its people, and without excluded time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.errors import MienError
from mien.formats.annotations.vocabulary import same_name
from mien.results import Coding, Result, Span, spans
from mien.results.edits.identities import TrackAssignment
from mien.results.series import within
from mien.results.spans import Interval
from mien.results.storage.columns import numpy_columns

EXCLUDED = "excluded"
ZONE_COLUMN = "zone:"


@dataclass(frozen=True)
class ExportSelection:
    result: Result
    persons: Mapping[str, Sequence[str]]
    """For each name, in the order of the exported columns, the result's persons that it joins."""
    excluded: Sequence[Interval] = ()
    zones: Sequence[str] | None = None
    """The zones that get a column, in order, where a format has such columns. None means all."""
    rate: int | None = None
    """Rows a second, where a format has no time column. None follows the video."""
    start_s: float | None = None
    """The time at which such rows start. None is where coding did."""

    @classmethod
    def of(cls, result: Result, order: Sequence[str] | None = None) -> "ExportSelection":
        """All of the result's persons, or the persons and `zone:NAME`s that `order` names."""
        if not order:
            return cls(result, {person: [person] for person in result.coding.persons})
        zones = [ZONE_COLUMN + zone for zone in zones_of(result)]
        known = {same_name(name): name for name in [*result.coding.persons, *zones]}
        for name in order:
            if same_name(name) not in known:
                listed = ", ".join(known.values()) or "nobody"
                raise MienError(f"{result.folder} has no {name!r}. It has {listed}")
        chosen = [known[same_name(name)] for name in order]
        own_zones = [name.removeprefix(ZONE_COLUMN) for name in chosen if name in zones]
        persons = {name: [name] for name in chosen if name not in zones}
        return cls(result, persons, zones=own_zones or None)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """A number from 1 for each name. Persons that are still numbered keep their number."""
        is_own = all(
            name.isdecimal() and name[0] != "0" and list(own) == [name]
            for name, own in self.persons.items()
        )
        return {name: int(name) if is_own else n for n, name in enumerate(self.persons, 1)}

    def numbering(self, column: str, first: int) -> str | None:
        """Who is who in a column that counts from `first`, unless the names tell already."""
        if all(name == str(number) for name, number in self.numbers.items()):
            return None
        listed = ", ".join(f"{n - 1 + first} is {name}" for name, n in self.numbers.items())
        return f"In {column}, {listed}."

    @cached_property
    def coding(self) -> Coding:
        result, excluded = self.result, spans.union(self.excluded)
        names = {person: name for name, persons in self.persons.items() for person in persons}
        assignment = TrackAssignment(result.coding.persons)
        assignment.reassign({person: names.get(person) for person in result.coding.persons})
        if assignment.is_unchanged and not excluded:
            return result.coding
        coding = assignment.relabel(result.coding, result.timeline)
        # One that reaches out of excluded time stays, or its other part would count as its absence.
        extent = result.timeline.extent
        events = [event for event in coding.events if spans.subtract([extent(event)], excluded)]
        lost = [Span(None, "", *interval, EXCLUDED) for interval in excluded]
        coded = (result.run["start_s"], result.run["end_s"])
        return Coding(events, coding.spans).covering(coded, lost)

    def columns(self, table: str, names: Sequence[str]) -> Iterator[dict[str, np.ndarray]]:
        """A table with a person in each row, in pieces, with `number` in place of `person`.

        Where joined persons overlap for a moment, the frame keeps one of their rows.
        """
        numbers = {p: self.numbers[name] for name, persons in self.persons.items() for p in persons}
        latest = np.zeros(0, int)
        for batch in self.result.batches(table, ["frame", "person", *names]):
            piece = numpy_columns(batch)
            piece["number"] = np.array([numbers.get(p, 0) for p in piece.pop("person")], int)
            keys = piece["frame"].astype(int) << 24 | piece["number"]
            keep = np.sort(np.unique(keys, return_index=True)[1])
            keep = keep[(piece["number"][keep] > 0) & ~np.isin(keys[keep], latest)]
            keep = keep[~self.is_excluded(piece["time_s"][keep])]
            latest = keys
            yield {name: values[keep] for name, values in piece.items()}

    def is_excluded(self, times_s: np.ndarray) -> np.ndarray:
        return within(spans.union(self.excluded), times_s)


@dataclass(frozen=True)
class StudyFile:
    """One recording in the export of a study."""

    stem: str
    """The file's name, without its suffix."""
    group: str
    """Who was recorded: the dyad, or else the participants, or else the recording's name."""
    visit: str
    selection: ExportSelection | None
    """None if the recording can't be exported. It keeps its name, so that no other's changes."""


def zones_of(result: Result) -> list[str]:
    """The zones whose movement was measured."""
    return list(result.run["settings"]["zones"]) if result.has("zones") else []
