"""A study's output folder, read with its sheets and all edits."""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from mien.errors import MienError
from mien.files import replacing
from mien.pipeline import source
from mien.results.csvfile import write_csv
from mien.results.events import person_order
from mien.results.folder import PRIVATE, is_result, make_way, sha256
from mien.study.digest import Digest, digest
from mien.study.entries import Entry
from mien.study.index import index_page, reasons_to_look
from mien.study.register import INDEX, TABLE, Register, is_registered, study_lock
from mien.study.sheet import read_sheet
from mien.study.table import COLUMNS, Recording, table_rows

_log = logging.getLogger(__name__)


class Study:
    """The recordings in an output folder: those of `sheet`, or else all that were coded into it."""

    def __init__(self, folder: str | Path, sheet: str | Path | None = None) -> None:
        self.folder = Path(folder).resolve()
        self.sheet = None if sheet is None else Path(sheet)
        if not self.folder.is_dir():
            raise MienError(f"There is no folder of results {folder}")

    def __repr__(self) -> str:
        return f"<Study {self.folder.name}: {len(self.recordings)} recordings>"

    @cached_property
    def recordings(self) -> list[Recording]:
        if is_result(self.folder):
            return [_recording(self.folder.name, self.folder, Entry(self.folder), None)]
        register = Register(self.folder)
        entries = _of_sheet(register, self.sheet) if self.sheet else _of_folder(register)
        if not entries:
            raise MienError(f"{self.folder} is not a result, and holds none")
        return [
            _recording(name, self.folder / name, entry, register.error(name))
            for name, entry in entries
        ]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return list(table_rows(self.recordings))

    @property
    def table(self) -> pa.Table:
        """A row for each participant, recording, episode and action, with edits applied."""
        return pa.Table.from_pylist(self.rows, pa.schema([(c.name, c.type) for c in COLUMNS]))

    @property
    def needs_a_look(self) -> dict[str, list[str]]:
        """The recordings that do, each with the reasons."""
        return reasons_to_look(self.recordings)


def load_study(folder: str | Path, sheet: str | Path | None = None) -> Study:
    """Open a folder of results. It remembers the sheets that were coded into it."""
    return Study(folder, sheet)


def write_study(folder: Path, sheet: Path | None = None) -> Study:
    """Bring the table and the index page up to date."""
    study = Study(folder, sheet)
    if is_result(study.folder):
        raise MienError(f"{folder} is one recording's result. Give the folder that holds it")
    with study_lock(study.folder):
        rows, page = study.rows, index_page(study.recordings)
        with Register.changing(study.folder) as register:
            for name in (TABLE, INDEX):
                make_way(study.folder, name, register.files)
            write_csv(study.folder / TABLE, [c.name for c in COLUMNS], (r.values() for r in rows))
            with replacing(study.folder / INDEX) as draft:
                draft.write_text(page, encoding="utf-8")
            register.files = {TABLE: sha256(study.folder / TABLE), INDEX: None}
    return study


def follow_edits(result_folder: Path) -> None:
    """Update the table of the study that a result is part of, if it is."""
    folder = result_folder.resolve()
    for out in folder.parents:
        if is_registered(out) and (out / TABLE).exists():
            try:
                write_study(out)
            except (MienError, OSError) as error:
                _log.warning("%s lacks these edits: %s", out / TABLE, error)
            return


def _recording(name: str, folder: Path, entry: Entry, error: str | None) -> Recording:
    """After a failed attempt, an earlier result is of another file or other settings."""
    try:
        failure = error or (None if is_result(folder) else "it has not been coded")
        made = Digest(failure=failure) if failure else digest(folder, entry)
    except MienError as problem:
        made = Digest(failure=str(problem))
    for path in (folder, entry.video) if made.failure else ():
        made.failure = str(made.failure).replace(str(path), path.name).rstrip(".")
    return Recording(name, folder, entry, made)


def _of_sheet(register: Register, sheet: Path) -> list[tuple[str, Entry]]:
    entries, names = read_sheet(sheet), register.by_video()
    if any(entry.video not in names for entry in entries):
        # They were coded one by one, or the sheet and its videos have moved.
        found = {name: video_of(register.out / name) for name in _results_in(register.out)}
        names = {video: name for name, video in found.items()} | names
        names |= _by_path_ending(entries, names)
    # A name in brackets is no result's, so a recording that wasn't coded takes nobody else's.
    return [(names.get(entry.video, f"({entry.video.name})"), entry) for entry in entries]


def _by_path_ending(entries: list[Entry], names: dict[Path, str]) -> dict[Path, str]:
    """Match videos to those of the same file name that are gone from where they were coded."""
    claimed = {names.get(entry.video) for entry in entries}
    gone: dict[str, list[Path]] = {}
    for video, name in names.items():
        if name not in claimed and not video.exists():
            gone.setdefault(video.name, []).append(video)

    def likeness(video: Path, other: Path) -> int:
        pairs = zip(reversed(video.parts), reversed(other.parts), strict=False)
        return next((n for n, (a, b) in enumerate(pairs) if a != b), len(video.parts))

    bids: dict[str, list[tuple[int, Path]]] = {}
    for video in (entry.video for entry in entries if entry.video not in names):
        scores = [(likeness(video, other), names[other]) for other in gone.get(video.name, [])]
        best = {own for own in scores if own[0] == max(scores)[0]}
        for score, name in best if len(best) == 1 else ():
            bids.setdefault(name, []).append((score, video))
    return {
        max(own)[1]: name
        for name, own in bids.items()
        if sum(score == max(own)[0] for score, _ in own) == 1
    }


def _of_folder(register: Register) -> list[tuple[str, Entry]]:
    sheets = {name: register.sheet(name) for name in register.names}
    entries = []
    for sheet in dict.fromkeys(filter(None, sheets.values())):
        if not sheet.exists():
            raise MienError(
                f"{register.out} was coded from the sheet {sheet}, which is no longer there. "
                "Put it back, or run `mien code` with the sheet where it is now"
            )
        entries += _of_sheet(register, sheet)
    listed = {name for name, _ in entries}
    plain = [n for n, sheet in sheets.items() if not sheet and not register.is_withdrawn(n)]
    others = {name: register.video(name) for name in plain}
    if not entries:
        found = (name for name in _results_in(register.out) if name not in sheets)
        others |= {name: video_of(register.out / name) for name in found}
    names = sorted(others.keys() - listed, key=person_order)
    return entries + [(name, Entry(others[name])) for name in names]


def video_of(folder: Path) -> Path:
    """Where a result's video is, or was. The folder stands in if that is not known."""
    was = source.read_source(folder)
    near = (folder / was.get("relative", "")).resolve()
    return near if near.exists() else Path(was["path"])


def _results_in(out: Path, under: str = "") -> Iterator[str]:
    for path in sorted((out / under).iterdir()):
        if path.is_dir() and not path.is_symlink() and path.name != PRIVATE:
            name = path.relative_to(out).as_posix()
            yield from [name] if is_result(path) else _results_in(out, name)
