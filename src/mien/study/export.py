"""A result, a study or a file of events in another tool's format: `mien.export`."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from mien.errors import MienError
from mien.formats import ReadOptions, read_events
from mien.formats.annotations.coded import Clock
from mien.formats.annotations.reader import format_of
from mien.formats.media import clock_offset_s
from mien.formats.overwrite import OverwriteGuard
from mien.formats.registry import Format, writable
from mien.formats.selection import ExportSelection, StudyFile
from mien.formats.writer import write_events, write_result
from mien.results import Result
from mien.results.storage.folder import is_result
from mien.study import DEFAULT_OUT, anonymise
from mien.study.batch.recording_summary import Recording
from mien.study.sheet import seating
from mien.study.sheet.reader import is_study_sheet
from mien.study.study import Study

TABLES = "tables"

_log = logging.getLogger(__name__)


def export(
    source: str | Path | Result | Study,
    to: str,
    path: str | Path,
    *,
    results: str | Path = DEFAULT_OUT,
    order: Sequence[str] | None = None,
    rate: int | None = None,
    by: str | None = None,
    approve: str | Sequence[str] = (),
    key: str | Path | None = None,
    codes: Mapping[str, str] | None = None,
    persons: Mapping[str, str] | None = None,
    coded: Sequence[tuple[float, float]] | None = None,
    observation: str | None = None,
    clock: Clock | None = None,
) -> list[Path]:
    """Write `source` in the format `to`, and return the files that were written.

    `source` is a result, a study's output folder, a study sheet whose output folder is `results`,
    or a file of events. `path` is a file, or a folder for a study and for `tables`. `order` picks
    a result's persons and zones, `by` one coder's coding of it, and `rate` is rMEA's rows a second.
    For `tables`, `approve` names the labels to publish as they are, and `key` is the folder for the
    key to the pseudonyms. `codes`, `persons`, `coded`, `observation` and `clock` say how to read a
    file of events, as in `ReadOptions`. No file is replaced unless it is as Mien exported it.
    """
    reading = ReadOptions(codes or {}, persons or {}, coded, observation, clock=clock)
    to, path, formats = to.lower(), Path(path), writable()
    if to != TABLES and to not in formats:
        raise MienError(f"There is no format {to!r}. Choose from {', '.join([*formats, TABLES])}")
    if isinstance(source, Study):
        results, source = source.folder, source.sheet or source.folder
    if isinstance(source, Result):
        by, source = by or source.coder, source.folder
    source = Path(source)
    is_one = to != TABLES and is_result(source)
    is_study = not is_one and (source.is_dir() or is_study_sheet(source))
    order = None if order is None else [str(name) for name in order]
    are_zones = to != TABLES and all(name.lower().startswith("zone:") for name in order or ())
    if order and not is_one and not (is_study and are_zones):
        raise MienError("--order picks a result's persons. In a study, the sheet's roles do that")
    if (is_one or is_study) and reading != ReadOptions():
        raise MienError(
            "--map, --person, --coded, --observation and --clock are for a coder's file"
        )
    if by is not None and not is_one:
        raise MienError("--by is for one result, in another tool's format")
    if (approve or key) and to != TABLES:
        raise MienError(f"--approve and --key are for --to {TABLES}")
    if to == TABLES and not is_study:
        raise MienError(f"{source} is not a result or a study, so it can't be exported to {to}")
    if is_study:
        study = Study(source) if source.is_dir() else Study(results, source)
        if to != TABLES:
            return _export_study(study, formats[to], path, order, rate)
        approved = [approve] if isinstance(approve, str) else list(map(str, approve))
        return anonymise.write(study, path, approved, None if key is None else Path(key))
    kind = formats[to]
    path = _file_for(path, source.resolve().name if is_one else source.stem, kind)
    if is_one:
        result = Result(source) if by is None else Result(source).coded_by(by)
        _export_result(replace(ExportSelection.of(result, order), rate=rate), kind, path)
    else:
        coding = read_events(source, reading)
        # A result's own table counts from the first picture, and its folder knows the difference.
        is_own = format_of(source).clock == "frames" and is_result(source.parent)
        offset_s = clock_offset_s(Result(source.parent)) if is_own and kind.clock == "player" else 0
        with OverwriteGuard(None).writing(path) as draft:
            write_events(draft, coding, kind, offset_s=offset_s)
    return [path]


def _file_for(path: Path, stem: str, kind: Format) -> Path:
    if path.is_dir() and kind.suffix:
        path /= stem + kind.suffix
    # Coded events are read by their suffix, here and in the other tools.
    for other in writable().values():
        if other.read and other.has_suffix(path) and not kind.has_suffix(path):
            needed = kind.suffix or "a folder"
            raise MienError(
                f"{path} has the ending of --to {other.name}, and {kind.name} needs {needed}"
            )
    return path


def _writing(guard: OverwriteGuard, path: Path, kind: Format) -> AbstractContextManager[Path]:
    return guard.writing(path) if kind.suffix else guard.writing_folder(path)


def _export_result(selection: ExportSelection, kind: Format, path: Path) -> None:
    result = selection.result
    with _writing(OverwriteGuard(result.folder), path, kind) as draft:
        write_result(draft, selection, kind)
    if result.loss:
        _log.warning("%s is partial: %s.", result.folder.name, result.loss)
    if advice := kind.advice(selection):
        _log.info("%s", advice)


def _export_study(
    study: Study, kind: Format, folder: Path, zones: Sequence[str] | None, rate: int | None
) -> list[Path]:
    """A file for each recording. One that can't be written doesn't stop the others."""
    recordings, guard = study.recordings, OverwriteGuard(study.folder)
    roles = list(dict.fromkeys(m.role for r in recordings for m in r.entry.members if m.role))
    files, problems = [], {}
    for recording in recordings:
        selection, entry = None, recording.entry
        try:
            selection = replace(
                _selection(recording, roles, zones), rate=rate, start_s=entry.offset_s
            )
        except MienError as error:
            problems[recording.name] = error
        group = entry.group or "-".join(m.participant for m in entry.members) or recording.name
        visit = entry.members[0].visit if entry.members else ""
        files.append(StudyFile(recording.name, group, visit, selection))
    # Each is taken off the list, so that only one result's tables are in memory at a time.
    files, written, advice = kind.prepare_study(files)[::-1], [], {}
    for recording in recordings:
        file = files.pop()
        path = folder / (file.stem + kind.suffix)
        try:
            if file.selection is not None:
                with _writing(guard, path, kind) as draft:
                    write_result(draft, file.selection, kind)
                written.append(path)
                advice[kind.advice(file.selection)] = recording.name
        except MienError as error:
            problems[recording.name] = error
        if recording.name in problems and guard.is_own(path):
            # It is of a result or a seating that no longer holds.
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for text, name in advice.items():
        if text:
            _log.info("%s", text if len(advice) == 1 else f"{name}: {text}")
    if problems:
        listed = "\n  ".join(f"{name}: {error}" for name, error in problems.items())
        count = f"{len(written)} of {len(recordings)} recordings"
        raise MienError(f"{count} are in {folder}. The others:\n  {listed}")
    return written


def _selection(
    recording: Recording, roles: list[str], zones: Sequence[str] | None
) -> ExportSelection:
    """Each of the study's roles has its place, even where it is absent, so that none shifts."""
    summary, entry = recording.summary, recording.entry
    if summary.failure:
        raise MienError(summary.failure)
    result = Result(recording.folder)
    if zones:
        return replace(ExportSelection.of(result, zones), excluded=entry.excluded)
    for participant, why in summary.seating.problems.items():
        raise MienError(f"{participant} was not found: {why}")
    selection = seating.selection_of(result, entry, summary.seating, by_role=True)
    places: dict[str, Sequence[str]] = {role: [] for role in roles if entry.members}
    return replace(selection, persons=places | dict(selection.persons))
