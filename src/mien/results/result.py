"""A result folder, read with the user's edits applied."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mien import signal
from mien.errors import MienError
from mien.files import sha256
from mien.results import schema, spans
from mien.results.edits.anchors import AnchorIndex
from mien.results.edits.changes import Edit, UnfitEdit
from mien.results.edits.codings import Codings, Corrected, Corrector
from mien.results.edits.identities import TrackAssignment
from mien.results.edits.log import FILENAME, read_log
from mien.results.edits.scheme import Corners
from mien.results.events import Coding, Event, Span
from mien.results.storage import rows
from mien.results.storage.columns import ROWS_IN_PIECE, numpy_columns
from mien.results.storage.folder import PRIVATE, fingerprint, read_run, read_source
from mien.results.summary import summarise
from mien.results.timeline import Timeline

# For each table with one row for a person and frame, the table that says when a track is in view.
_BOXES_OF = {"faces": "faces", "head_motion": "faces", "people": "people", "keypoints": "people"}

_log = logging.getLogger(__name__)


def lost_spans(run: dict[str, Any]) -> list[Span]:
    """The time that could not be decoded. A span with no known end lasts to the result's end."""
    return [
        Span(None, "", span["start_s"], span["end_s"] or run["end_s"], span["reason"])
        for span in [*run["lost"], *run.get("no_picture", ())]
    ]


class Result:
    """What Mien found in one recording.

    The tables are PyArrow's: `.to_pandas()` or `polars.from_arrow` converts one. Each is read when
    first used, with the edits that `edits.json` held when the result was opened. A table of a
    signal that didn't run has no rows.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.run: dict[str, Any] = read_run(self.folder)
        self._stamp, self._log_stamp = self._stamp_now(), self._log_stamp_now()
        self.edits: list[Edit] = read_log(self.folder, self.run)
        self.is_blind = False
        """Whether this is one coder's blind coding, with none of the machine's events."""
        self.coder: str | None = None
        """Whose coding this is, if it came from `coded_by`. None for that of the tables."""
        # What is the same under any edits, and is shared with the results made from this one.
        self._shared: dict[str, Any] = {}

    def __repr__(self) -> str:
        state = "" if self.complete else ", partial"
        return f"<Result {self.folder.name}: {self.run['frames']} frames{state}>"

    @property
    def complete(self) -> bool:
        """False if part of the recording was lost; `run["lost"]` names the spans."""
        return self.run["complete"]

    @property
    def loss(self) -> str | None:
        """What a result that isn't complete lacks, in words."""
        lost = []
        for span in self.run["lost"]:
            until = "the end" if span["end_s"] is None else f"{span['end_s']:.2f} s"
            lost.append(f"{span['start_s']:.2f} s to {until} ({span['reason']})")
        more = f", and {len(lost) - 3} more spans named in run.json" if len(lost) > 3 else ""
        return f"nothing could be coded from {', '.join(lost[:3])}{more}" if lost else None

    @property
    def video_path(self) -> Path | None:
        """The recording, if it is where it was, or has moved together with the result."""
        if not (source := read_source(self.folder)):
            return None
        # After a move, another recording of the same name may be in either place.
        places = [Path(source["path"]), self.folder / source["relative"]]
        found = {place.resolve(): fingerprint(place) for place in places if place.exists()}
        untouched = (place for place in found if found[place]["stamp"] == source["stamp"])
        alike = (place for place in found if found[place]["bytes"] == source["bytes"])
        copied = (p for p in alike if p.is_dir() or sha256(p) == self.run["input"].get("sha256"))
        return next(untouched, None) or next(copied, None)

    @cached_property
    def events(self) -> pa.Table:
        """A row for each event, with edits applied."""
        return _table("events", rows.event_rows(self.coding, self.timeline))

    @cached_property
    def machine_events(self) -> pa.Table:
        """The events before any edit, as in `events.csv`."""
        return _table("events", rows.event_rows(self.machine_coding, self.timeline))

    @cached_property
    def unobservable(self) -> pa.Table:
        """A row for each span in which something could not be measured, with the reason."""
        return _table("unobservable", rows.unobservable_rows(self.coding))

    @cached_property
    def summary(self) -> pa.Table:
        """A row for each person and action: counts, rates and durations."""
        return _table("summary", summarise(self.coding, self.timeline))

    @cached_property
    def frames(self) -> pa.Table:
        """A row for each decoded frame, with its number and time."""
        return self._whole("frames")

    def table(self, name: str) -> pa.Table:
        """One of the signals' tables. Each is also an attribute, such as `result.faces`."""
        declared = signal.tables()[name]
        if declared.is_private and not self.has(name):
            _log.warning("%s has no %s: code it with %s=True.", self.folder, name, name)
        if declared.rows is None:
            return self._whole(name)
        return _table(name, declared.rows(self) if declared in self.computed_tables else ())

    def __getattr__(self, name: str) -> pa.Table:
        if name not in signal.tables():
            return object.__getattribute__(self, name)
        return vars(self).setdefault(name, self.table(name))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *signal.tables()]

    @property
    def computed_tables(self) -> list[signal.Table]:
        """The tables of this run's signals that are computed with edits applied."""
        ran = (each for name, each in signal.SIGNALS.items() if name in self.run["signals"])
        return [table for each in ran for table in each.tables if table.rows]

    def has(self, table: str) -> bool:
        """Whether the run wrote one of the Parquet tables."""
        return self._parquet_name(table) in self.run["files"]

    def column_names(self, table: str) -> list[str]:
        with self._parquet(table) as file:
            return file.schema_arrow.names

    def records(self, name: str) -> Path:
        """The folder in which a signal that ran keeps its records."""
        return self.folder / self.run["signals"][name]["folder"]

    def _parquet_name(self, table: str) -> str:
        private = f"{PRIVATE}/{table}.parquet"
        return private if private in self.run["files"] else f"{table}.parquet"

    def batches(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """One of the Parquet tables in pieces. `person` comes with `time_s`, asked for or not."""
        if not self.has(table):
            return
        if columns is not None and "person" in columns:
            columns = list(dict.fromkeys([*columns, "time_s"]))
        relabel = table != "frames" and bool(self.edits) and not self.assignment.is_unchanged
        hidden = {}
        if relabel and (boxes := _BOXES_OF.get(table)):
            hidden = self.assignment.repeats(lambda track: self.anchor_index.in_view(track, boxes))
        with self._parquet(table) as file:
            for batch in file.iter_batches(ROWS_IN_PIECE, columns=columns, use_threads=False):
                has_person = "person" in batch.schema.names
                yield (
                    self.assignment.relabel_rows(batch, hidden) if relabel and has_person else batch
                )

    def _whole(self, table: str) -> pa.Table:
        if not self.has(table):
            return schema.arrow_schema(table).empty_table()
        with self._parquet(table) as file:
            return pa.Table.from_batches(self.batches(table), file.schema_arrow)

    def file(self, name: str) -> Path:
        """The path of one of this run's files, unless a later run has taken its place."""
        if self._stamp_now() != self._stamp:
            raise MienError(
                f"{self.folder} was coded again or moved since it was opened. Load it anew."
            )
        return self.folder / name

    def _stamp_now(self) -> int | None:
        frames = self.folder / "frames.parquet"
        return frames.stat().st_mtime_ns if frames.exists() else None

    def _parquet(self, table: str) -> pq.ParquetFile:
        path = self.file(self._parquet_name(table))
        try:
            return pq.ParquetFile(path)
        except (OSError, pa.ArrowInvalid) as error:
            raise MienError(f"{path} is missing or damaged. Code the video again.") from error

    @cached_property
    def timeline(self) -> Timeline:
        columns = numpy_columns(self.frames)
        times_s = columns["time_s"]
        return Timeline(columns["frame"], times_s, (times_s + columns["duration_s"]).round(6))

    @cached_property
    def machine_coding(self) -> Coding:
        events = rows.read_events(self.file("events.csv"))
        unseen = Coding(spans=rows.read_unobservable(self.file("unobservable.csv")))
        seen = [
            Span(person, what, *interval)
            for what, persons in self.run["measured"].items()
            for person in persons
            for interval in spans.subtract(
                [self._coded],
                [(span.start_s, span.end_s) for span in unseen.spans_of(person, what)],
            )
        ]
        return Coding(events, unseen.spans + seen)

    @property
    def coding(self) -> Coding:
        """Events and observable time as Python objects, with edits applied."""
        is_edited = self.codings.standing or self.is_blind
        return self.corrected.coding if is_edited else self.machine_coding

    @property
    def assignment(self) -> TrackAssignment:
        return self.corrected.people.assignment

    @property
    def rejected(self) -> list[Event]:
        return self.corrected.rejected

    @property
    def reviewed(self) -> list[Span]:
        """The spans that the user has checked, for each person and action."""
        return self.corrected.reviewed

    @property
    def unfit_edits(self) -> list[UnfitEdit]:
        """The edits that don't fit this run, each with the reason."""
        return self.corrected.unfit

    @property
    def coders(self) -> list[str]:
        """Everyone who has a coding of this recording."""
        return list(self.codings.coders)

    @property
    def coders_in_tables(self) -> tuple[str, ...]:
        """Whose codings the tables follow. With nobody's, they have the machine's events."""
        return self.codings.in_tables if self.coder is None else (self.coder,)

    @property
    def episodes(self) -> dict[str, list[spans.Interval]]:
        """The spans of each episode: those of the settings, and those marked by an edit."""
        given = self.run["settings"].get("episodes") or {}
        own = {name: spans.union((a, b) for a, b in given[name]) for name in given}
        return own | self.codings.scheme.episodes

    @property
    def drawn_areas(self) -> dict[str, dict[str, Corners]]:
        """The `zones` and `excluded` areas that were drawn by edits, as settings take them."""
        return self.codings.scheme.areas

    @property
    def machine_actions(self) -> list[str]:
        """What the machine coded, under the names that it has beside the user's own actions."""
        return self._corrector.machine_under(self.codings).actions

    def coder_named(self, name: str) -> str:
        """Whose coding holds the edits by `name`. Raises `MienError` if there are none."""
        if (coder := self.codings.coder_of(str(name))) not in self.codings.coders:
            known = ", ".join(self.coders) or "nobody"
            raise MienError(
                f"{self.folder} has no coding by {name}. It has been coded by: {known}."
            )
        return coder

    def coded_by(self, name: str, *, blind: bool | None = None) -> "Result":
        """The same result as one coder has it, whether or not they feed the tables.

        `blind` is for a coder who may not have begun.
        """
        other = self.with_edits(self.edits)
        other.coder = self.coder_named(name) if blind is None else name
        other.is_blind = self.codings.coders[other.coder] if blind is None else blind
        vars(other)["codings"] = self.codings
        return other

    def with_edits(self, edits: list[Edit]) -> "Result":
        """The same run under other edits. What was read of the machine's tables is shared."""
        other = Result.__new__(Result)
        shared = ("folder", "run", "_stamp", "_log_stamp", "_shared", "timeline", "machine_coding")
        vars(other).update({name: getattr(self, name) for name in shared})
        vars(other).update(edits=edits, is_blind=False, coder=None)
        return other

    def is_current(self) -> bool:
        """Whether the folder still has this run and these edits."""
        return (self._stamp, self._log_stamp) == (self._stamp_now(), self._log_stamp_now())

    def reopened(self) -> "Result":
        """The result as the folder has it now."""
        now = Result(self.folder)
        if now._stamp == self._stamp:
            now._shared = self._shared
            vars(now).update(timeline=self.timeline, machine_coding=self.machine_coding)
        return now

    def note_saved(self) -> None:
        """Take the log in the folder for this result's own, having just written it."""
        self._log_stamp = self._log_stamp_now()

    @cached_property
    def codings(self) -> Codings:
        return Codings(self.edits)

    @cached_property
    def corrected(self) -> Corrected:
        return self._corrector.correct(self.codings, self.coders_in_tables, blind=self.is_blind)

    @property
    def anchor_index(self) -> AnchorIndex:
        if "anchor_index" not in self._shared:
            names = [name for name in ("faces", "people") if self.has(name)]
            self._shared["anchor_index"] = AnchorIndex(
                lambda: {name: self._parquet(name) for name in names}, self.timeline
            )
        return self._shared["anchor_index"]

    @property
    def _corrector(self) -> Corrector:
        if "corrector" not in self._shared:
            tile = partial(Coding.covering, coded=self._coded, lost=lost_spans(self.run))
            corrector = Corrector(self.machine_coding, self.anchor_index, self.timeline, tile)
            self._shared["corrector"] = corrector
        return self._shared["corrector"]

    @property
    def _coded(self) -> spans.Interval:
        return self.run["start_s"], self.run["end_s"]

    def _log_stamp_now(self) -> tuple[int, int] | None:
        stat = path.stat() if (path := self.folder / FILENAME).exists() else None
        return stat and (stat.st_mtime_ns, stat.st_size)


def _table(name: str, records: Iterable[tuple]) -> pa.Table:
    layout = schema.arrow_schema(name)
    return pa.Table.from_pylist(
        [dict(zip(layout.names, row, strict=True)) for row in records], layout
    )
