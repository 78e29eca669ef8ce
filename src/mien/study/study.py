"""A study's output folder, read with its sheets and all edits."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from mien.errors import MienError
from mien.formats.overwrite import OverwriteGuard
from mien.results.edits.codings import MACHINE_PREFIX
from mien.results.events import person_order
from mien.results.storage.csvfile import write_csv
from mien.results.storage.folder import PRIVATE, is_result, make_way
from mien.study.batch.manifest import INDEX, TABLE, Manifest, results_in, study_lock, video_of
from mien.study.batch.recording_summary import Recording, RecordingSummary, summarise_recording
from mien.study.index import index_page, reasons_to_look
from mien.study.methods import methods_text
from mien.study.pseudo_pairs import pseudo_chances
from mien.study.sheet.entries import Entry
from mien.study.sheet.reader import read_sheet
from mien.study.table import MEASURES, PAIRS, WIDE, StudyTable, study_tables
from mien.study.wide import action_in

METHODS = "methods.txt"

_log = logging.getLogger(__name__)


class Study:
    """The recordings in an output folder: those of `sheet`, or else all that were coded into it."""

    def __init__(self, folder: str | Path, sheet: str | Path | None = None) -> None:
        self.folder = Path(folder).resolve()
        self.sheet = None if sheet is None else Path(sheet)
        if not self.folder.is_dir():
            advice = ". Name the sheet's with --results" if sheet else ""
            raise MienError(f"There is no folder of results {folder}{advice}")

    def __repr__(self) -> str:
        return f"<Study {self.folder.name}: {len(self.recordings)} recordings>"

    @cached_property
    def recordings(self) -> list[Recording]:
        if is_result(self.folder):
            return [_recording(self.folder.name, self.folder, Entry(self.folder), None)]
        manifest = Manifest(self.folder)
        entries = _of_sheet(manifest, self.sheet) if self.sheet else _of_folder(manifest)
        if not entries:
            raise MienError(f"{self.folder} is not a result, and holds none")
        recordings = [
            _recording(name, self.folder / name, entry, manifest.error(name))
            for name, entry in entries
        ]
        _prefix_clashing_actions([recording.summary for recording in recordings])
        return recordings

    @cached_property
    def tables(self) -> dict[str, StudyTable]:
        """The four tables by file name, with their columns' meanings."""
        return study_tables(self.recordings, pseudo_chances(self.folder, self.recordings))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table`."""
        return self.tables[TABLE].rows

    @property
    def table(self) -> pa.Table:
        """A row for each participant, recording, episode and action, with edits applied."""
        return self.tables[TABLE].to_arrow()

    @property
    def measures(self) -> pa.Table:
        """A row for each participant, recording, episode and continuous measure."""
        return self.tables[MEASURES].to_arrow()

    @property
    def pairs(self) -> pa.Table:
        """A row for each pair of participants, recording, episode and measure."""
        return self.tables[PAIRS].to_arrow()

    @property
    def wide(self) -> pa.Table:
        """A row for each participant, recording and episode, with each rate and measure."""
        return self.tables[WIDE].to_arrow()

    @property
    def methods(self) -> str:
        """A paragraph on version, settings, measures and review, with the papers to cite."""
        return methods_text(self.recordings)

    @property
    def needs_a_look(self) -> dict[str, list[str]]:
        """The recordings that do, each with the reasons."""
        return reasons_to_look(self.recordings)


def load_study(folder: str | Path, sheet: str | Path | None = None) -> Study:
    """Open a folder of results, by default with the sheets that were coded into it.

    `sheet` is a study sheet to use in their place, such as one with other episodes.
    """
    return Study(folder, sheet)


def write_study(folder: Path, sheet: Path | None = None) -> Study:
    """Bring the tables, the methods paragraph and the index page up to date."""
    study = Study(folder, sheet)
    if is_result(study.folder):
        raise MienError(f"{folder} is one recording's result. Give the folder that holds it")
    with study_lock(study.folder):
        tables, guard = study.tables, OverwriteGuard(study.folder)
        texts = {METHODS: study.methods, INDEX: index_page(study.recordings, tables, study.methods)}
        for name in (*tables, *texts):
            if not guard.is_own(study.folder / name):
                make_way(study.folder, name, {})
        for name, table in tables.items():
            with guard.writing(study.folder / name) as draft:
                write_csv(draft, [c.name for c in table.columns], (r.values() for r in table.rows))
        for name, text in texts.items():
            with guard.writing(study.folder / name) as draft:
                draft.write_text(text, encoding="utf-8")
    return study


def follow_edits(result_folder: Path) -> None:
    """Update the table of the study that a result is part of, if it is."""
    folder = result_folder.resolve()
    for out in folder.parents:
        if (out / TABLE).exists() and (out / PRIVATE).is_dir():
            try:
                write_study(out)
            except (MienError, OSError) as error:
                _log.warning("%s lacks these edits: %s", out / TABLE, error)
            return


def _recording(name: str, folder: Path, entry: Entry, error: str | None) -> Recording:
    """After a failed attempt, an earlier result is of another file or other settings."""
    try:
        failure = error or (None if is_result(folder) else "it has not been coded")
        made = RecordingSummary(failure=failure) if failure else summarise_recording(folder, entry)
    except MienError as problem:
        made = RecordingSummary(failure=str(problem))
    for path in (folder, entry.video) if made.failure else ():
        made.failure = str(made.failure).replace(str(path), path.name).rstrip(".")
    return Recording(name, folder, entry, made)


def _prefix_clashing_actions(summaries: list[RecordingSummary]) -> None:
    """Where a coder's own action has one of Mien's names, prefix Mien's in every recording."""
    taken = {action for summary in summaries for action in summary.own_actions}
    for summary in summaries:
        if miens := taken.difference(summary.own_actions):
            for row in (*summary.counts, *summary.measures):
                if row[2] in miens or action_in(row[2])[0] in miens:
                    row[2] = MACHINE_PREFIX + row[2]


def _of_sheet(manifest: Manifest, sheet: Path) -> list[tuple[str, Entry]]:
    entries = read_sheet(sheet)
    names = manifest.find([entry.video for entry in entries])
    # A name in brackets is no result's, so a recording that wasn't coded takes nobody else's.
    return [(names.get(entry.video, f"({entry.video.name})"), entry) for entry in entries]


def _of_folder(manifest: Manifest) -> list[tuple[str, Entry]]:
    sheets = {name: manifest.sheet(name) for name in manifest.names}
    entries = []
    for sheet in dict.fromkeys(filter(None, sheets.values())):
        if not sheet.exists():
            raise MienError(
                f"{manifest.out} was coded from the sheet {sheet}, which is no longer there. "
                "Put it back, or run `mien code` with the sheet where it is now"
            )
        entries += _of_sheet(manifest, sheet)
    listed = {name for name, _ in entries}
    plain = [n for n, sheet in sheets.items() if not sheet and not manifest.is_withdrawn(n)]
    # A mistyped path, or a bad file that was removed since, is no part of the study.
    others = {
        name: manifest.video(name)
        for name in plain
        if manifest.was_found(name) or is_result(manifest.out / name)
    }
    if not entries:
        found = (name for name in results_in(manifest.out) if name not in sheets)
        others |= {name: video_of(manifest.out / name) for name in found}
    names = sorted(others.keys() - listed, key=person_order)
    return entries + [(name, Entry(others[name])) for name in names]
