"""What one recording adds to its study: its rows of the tables, and reasons to look at it."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mien import __version__
from mien.files import replacing
from mien.formats.parsing.times import EVERYTHING
from mien.formats.selection import ExportSelection
from mien.head import LOOK_AT
from mien.measures import WHOLE
from mien.measures.columns import SYNCHRONIES
from mien.measures.pair import pair_measures, paired, windows_for
from mien.measures.person import person_measures
from mien.measures.recording import SampledRecording, sample
from mien.results import Result, spans
from mien.results.edits import log
from mien.results.events import person_order
from mien.results.spans import Interval
from mien.results.storage.folder import PRIVATE, RUN
from mien.results.summary import summarise
from mien.study.batch.losses import describe_losses, doubtful_events
from mien.study.sheet.entries import Entry, Member, takes_zones
from mien.study.sheet.seating import SeatAssignment, assign_seats, selection_of

# An episode may run this far past the recording's ends without remark.
_OVERHANG_S = 1.0
_CACHE, _SERIES, _CACHE_VERSION = "study_summary.json", "pair_series", 3
_OWN_SETTINGS = (
    *("zones", "excluded", "rest_s", "rest_from", "episodes"),
    *("masks", "regions", "replace"),
)


class StoredPair(NamedTuple):
    """Two people's series in one episode, kept for the study's pseudo-pairs."""

    a: str
    b: str
    episode: str
    measure: str
    windows: list[int]
    sha256: str

    @staticmethod
    def path(folder: Path, sha256: str) -> Path:
        return folder / PRIVATE / _SERIES / f"{sha256}.npy"


@dataclass
class RecordingSummary:
    counts: list[list[Any]] = field(default_factory=list)
    """Name, episode, and then a `SummaryRow` from its action on."""
    measures: list[list[Any]] = field(default_factory=list)
    """Name, episode, and then a `MeasureRow`."""
    pairs: list[list[Any]] = field(default_factory=list)
    """Two names, episode, and then a `PairRow`."""
    series: list[StoredPair] = field(default_factory=list)
    episodes_s: dict[str, float] = field(default_factory=dict)
    """The seconds of each episode that were coded and are not excluded."""
    flags: list[str] = field(default_factory=list)
    """Reasons to look at it."""
    losses: list[str] = field(default_factory=list)
    """What else could not be measured, and why."""
    seating: SeatAssignment = field(default_factory=SeatAssignment)
    failure: str | None = None
    """Why there are no rows at all."""
    length_s: float | None = None
    edits: int = 0
    """Those that stand and that the tables follow."""
    coders: list[str] = field(default_factory=list)
    other_coders: int = 0
    """How many more have a coding of their own."""
    reviewed_s: dict[str, list[float]] = field(default_factory=dict)
    """For each action, the observable seconds that a coder has checked, and all of them."""
    own_actions: list[str] = field(default_factory=list)
    """Those that its coders made up."""
    signals: list[str] = field(default_factory=list)
    sha256: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that a study's recordings should share."""


@dataclass(frozen=True)
class Recording:
    name: str
    folder: Path
    entry: Entry
    summary: RecordingSummary

    @property
    def members(self) -> list[tuple[str, Member]]:
        """Each with their name in the summary. Without a sheet, persons have no participant."""
        if self.entry.members:
            return [(member.participant, member) for member in self.entry.members]
        persons = sorted({row[0] for row in self.summary.counts}, key=person_order)
        return [(person, Member("")) for person in persons or [""]]

    @property
    def episodes(self) -> list[str]:
        return list(self.summary.episodes_s or self.entry.episodes or [WHOLE])

    def problem(self, name: str) -> str | None:
        """Why a member has no values."""
        return self.summary.failure or self.summary.seating.problems.get(name)


def episodes_of(result: Result, entry: Entry) -> dict[str, list[Interval]]:
    """The sheet's, and then those that the result was given or that a reviewer marked."""
    own = {name: given for name, given in result.episodes.items() if name not in entry.episodes}
    return entry.episodes | own


def summarise_recording(folder: Path, entry: Entry) -> RecordingSummary:
    """Read from `private/` as long as the result, its edits and its entry are unchanged."""
    path, key = folder / PRIVATE / _CACHE, _key(folder, entry)
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored.pop("key") == key:
            stored["seating"] = SeatAssignment(**stored["seating"])
            stored["series"] = [StoredPair(*pair) for pair in stored["series"]]
            return RecordingSummary(**stored)
    made = _summarise(Result(folder), entry)
    if path.parent.is_dir():
        with suppress(OSError), replacing(path) as draft:
            draft.write_text(json.dumps({"key": key, **asdict(made)}), encoding="utf-8")
            kept = {StoredPair.path(folder, pair.sha256) for pair in made.series}
            for stale in set((path.parent / _SERIES).glob("*.npy")) - kept:
                stale.unlink()
    return made


def _key(folder: Path, entry: Entry) -> str:
    key = hashlib.sha256(f"{__version__} {_CACHE_VERSION} {entry!r}".encode(errors="replace"))
    for path in (folder / RUN, folder / log.FILENAME):
        key.update(path.read_bytes() if path.exists() else b"")
    return key.hexdigest()


def _summarise(result: Result, entry: Entry) -> RecordingSummary:
    run, settings = result.run, result.run["settings"]
    if stale := _stale_setting(settings, entry):
        return RecordingSummary(
            failure=f"the sheet's {stale} changed after it was coded. Code it again"
        )
    seating, coded = assign_seats(result, entry), [(run["start_s"], run["end_s"])]
    selection, episodes = selection_of(result, entry, seating), episodes_of(result, entry)
    windows = {
        episode: spans.subtract(spans.intersect(intervals, coded), entry.excluded)
        for episode, intervals in (episodes or {WHOLE: [EVERYTHING]}).items()
    }
    shared = {name: value for name, value in settings.items() if name not in _OWN_SETTINGS}
    coders = list(result.coders_in_tables)
    made = RecordingSummary(
        episodes_s={episode: spans.total_s(window) for episode, window in windows.items()},
        seating=seating,
        length_s=spans.total_s(coded),
        edits=sum(not e.is_about_events or e.coder in coders for e in result.codings.standing),
        coders=coders,
        other_coders=len(result.coders) - len(coders),
        reviewed_s=_reviewed_s(selection, [own for window in windows.values() for own in window]),
        own_actions=list(result.codings.scheme.own_actions),
        signals=list(run["signals"]),
        sha256=run["input"].get("sha256"),
        settings=shared | {"version": run["versions"]["mien"]},
    )
    _add_rows(made, selection, entry, windows)
    severe, made.losses = describe_losses(selection, windows, has_sheet=bool(entry.members))
    made.flags = [*_problems(result, seating, episodes), *severe, *doubtful_events(selection)]
    if not entry.members and not made.counts:
        made.flags.append("nobody is in view")
    return made


def _add_rows(
    made: RecordingSummary,
    selection: ExportSelection,
    entry: Entry,
    windows: dict[str, list[Interval]],
) -> None:
    result, names = selection.result, list(selection.persons)
    recording = sample(result, selection.coding, selection.persons)
    pairs = list(combinations(names, 2)) if entry.members else recording.pairs
    looks = _names_of_looks(entry, names)
    for episode, window in windows.items():
        for person, action, *values in summarise(selection.coding, result.timeline, window):
            if person:
                made.counts.append([person, episode, looks.get(str(action), action), *values])
        for name in names:
            rows = person_measures(recording, name, window)
            made.measures += [[name, episode, *row] for row in rows]
        for a, b in pairs:
            for row in pair_measures(recording, a, b, window):
                made.pairs.append([a, b, episode, *row])
                if row.measure in SYNCHRONIES and row.value is not None:
                    stored = _store_series(recording, a, b, row.measure, window)
                    made.series.append(StoredPair(a, b, episode, row.measure, *stored))


def _names_of_looks(entry: Entry, names: list[str]) -> dict[str, str]:
    """A look's target by role or place, which means the same in every recording."""
    roles = {member.participant: member.role for member in entry.members}
    order = list(roles) or names
    return {
        LOOK_AT + name: LOOK_AT
        + (roles.get(name) or ("partner" if len(order) == 2 else f"member_{n}"))
        for n, name in enumerate(order, 1)
    }


def _store_series(
    recording: SampledRecording, a: str, b: str, measure: str, window: list[Interval]
) -> tuple[list[int], str]:
    series = np.array(paired(recording, a, b, SYNCHRONIES[measure][0], window)[1:], np.float32)
    windows = list(windows_for(recording, series.shape[1]) or ())
    sha256 = hashlib.sha256(series.tobytes() + repr(windows).encode()).hexdigest()[:24]
    path = StoredPair.path(recording.result.folder, sha256)
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            np.save(file, series)
    return windows, sha256


def _reviewed_s(selection: ExportSelection, window: list[Interval]) -> dict[str, list[float]]:
    """Looks at any person are one action here, since persons' names differ between recordings."""
    seconds: dict[str, list[float]] = {}
    chosen = {person for persons in selection.persons.values() for person in persons}
    coding, checked = selection.result.coding, defaultdict(list)
    for span in selection.result.reviewed:
        checked[span.person, span.what].append((span.start_s, span.end_s))
    for person, action in coding.subjects:
        if person in chosen:
            seen = spans.intersect(coding.observable(person, action), window)
            totals = seconds.setdefault(action.partition(":")[0], [0.0, 0.0])
            totals[0] += spans.total_s(spans.intersect(checked[person, action], seen))
            totals[1] += spans.total_s(seen)
    return seconds


def _problems(
    result: Result, seating: SeatAssignment, episodes: dict[str, list[Interval]]
) -> Iterator[str]:
    if result.loss:
        yield f"damaged: {result.loss}"
    for why in dict.fromkeys(seating.problems.values()):
        names = " and ".join(name for name, own in seating.problems.items() if own == why)
        yield f"{names} not found: {why}"
    yield from (f"{name}: {note}" for name, note in seating.notes.items())
    coded = [(result.run["start_s"], result.run["end_s"])]
    for episode, intervals in episodes.items():
        outside = (own for own in spans.subtract(intervals, coded) if all(map(math.isfinite, own)))
        if spans.total_s(outside) > _OVERHANG_S or not spans.intersect(intervals, coded):
            yield f"the episode {episode!r} runs past the {coded[0][1]:g} s coded"
    if unfit := len(result.unfit_edits):
        yield f"{unfit} of its edits no longer fit"


def _stale_setting(settings: dict[str, Any], entry: Entry) -> str | None:
    if entry.rest_s is not None and settings.get("rest_s") != list(entry.rest_s):
        return "rest"
    zones = entry.zones if takes_zones(settings.get("only")) else {}
    for name, wanted in (("zones", zones), ("excluded", entry.excluded_areas)):
        if any(settings[name].get(area) != corners for area, corners in wanted.items()):
            return "zones"
    return None
