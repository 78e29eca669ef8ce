"""The result folder on disk: `run.json`, and how a new run takes the place of the last.

A run is written in `private/draft`. One rename, to `private/ready`, commits it, and its files then
move into place with `run.json` last. Whoever next opens the folder finishes a move that was cut
short. So a folder with a `run.json` holds one whole run, and files that aren't Mien's stay put.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.files import make_private, remove_drafts, replacing, sha256
from mien.locks import locked
from mien.results.schema import FORMAT
from mien.results.storage.migrations import migrated

RUN = "run.json"
PRIVATE = "private"
SOURCE = "source.json"
MEASURED = f"{PRIVATE}/measured"
FRAMES = f"{MEASURED}/frames.npy"

_READY = f"{PRIVATE}/ready"
_OUTGOING = f"{PRIVATE}/outgoing.json"

_log = logging.getLogger(__name__)


class _HeldOpenError(MienError):
    def __init__(self, path: Path | str) -> None:
        super().__init__(
            f"{path} is open in another program, or protected. Close it, and the new result takes "
            "its place when Mien next opens the folder."
        )


def files_of(recording: Path) -> list[Path]:
    """The video itself, or the files in a folder of frames."""
    return sorted(filter(Path.is_file, recording.iterdir())) if recording.is_dir() else [recording]


def fingerprint(recording: Path) -> dict[str, Any]:
    """Its size, and a stamp that changes when it does. No file is read."""
    stats = [(file.name, file.stat()) for file in files_of(recording)]
    stamp = hash_of([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])
    return {"bytes": sum(stat.st_size for _, stat in stats), "stamp": stamp}


def hash_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def job_lock(folder: Path) -> AbstractContextManager[None]:
    """Held while a run is written. A thread may take it again."""
    return locked(make_private(folder.resolve() / PRIVATE) / "job.lock")


def edit_lock(folder: Path) -> AbstractContextManager[None]:
    """Held, briefly, while files in the folder change. A thread may take it again."""
    return locked(make_private(folder.resolve() / PRIVATE) / "edit.lock")


def is_result(folder: Path) -> bool:
    return (folder / RUN).is_file() or (folder / _READY).is_dir()


def read_run(folder: Path) -> dict[str, Any]:
    try:
        _finish_moving(folder)
    except _HeldOpenError as error:
        if not (folder / RUN).is_file():
            raise
        _log.warning("%s Until then this is the earlier result.", error)
    if not (folder / RUN).is_file():
        if not folder.is_dir():
            raise MienError(f"{folder} is not a result: there is no such folder.")
        if inner := min(folder.glob(f"*/{RUN}"), default=None):
            raise MienError(f"{folder} is a folder of results. Give one, such as {inner.parent}.")
        cause = "its run didn't finish" if (folder / PRIVATE).is_dir() else f"it has no {RUN}"
        raise MienError(f"{folder} is not a result: {cause}.")
    try:
        run = json.loads((folder / RUN).read_bytes())
        if run["format"] <= FORMAT:
            return migrated(run)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise MienError(f"{folder / RUN} is damaged or not Mien's: {error!r}.") from error
    raise MienError(f"{folder} has format {run['format']}, which needs a later Mien.")


def read_source(folder: Path) -> dict[str, Any]:
    """Empty if `private/` was removed, or the result is of a stream."""
    record = folder / PRIVATE / SOURCE
    try:
        return dict(json.loads(record.read_bytes())) if record.exists() else {}
    except (ValueError, TypeError, RecursionError) as error:
        raise MienError(f"{record} is damaged. Delete it, and code the video again.") from error


def write_run(folder: Path, run: dict[str, Any]) -> None:
    with replacing(folder / RUN) as draft:
        draft.write_text(json.dumps(run, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def list_files(folder: Path) -> dict[str, str | None]:
    """Each file of a draft. Tables that people open have a hash, which shows their changes."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / RUN)
    return {
        path.relative_to(folder).as_posix(): sha256(path) if path.suffix == ".csv" else None
        for path in paths
    }


def make_way(folder: Path, name: str, own: dict[str, str | None]) -> None:
    """If the file `name` isn't as Mien wrote it, keep it under another name."""
    path = folder / name
    if not path.is_file() or (name in own and own[name] in (None, own[name] and sha256(path))):
        return
    names = (path.with_stem(f"{path.stem}.kept-{n}") for n in count(1))
    kept = path.rename(next(other for other in names if not other.exists()))
    _log.warning("%s was not as Mien wrote it, and is kept as %s.", path, kept.name)


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yield an empty folder for a new run. Unless `publish` takes it, nothing of it stays."""
    draft = folder / PRIVATE / "draft"
    is_new = not folder.exists()
    try:
        with job_lock(folder):
            _finish_moving(folder)
            shutil.rmtree(draft, ignore_errors=True)
            with edit_lock(folder):
                remove_drafts(folder)
                remove_drafts(folder / PRIVATE)
            try:
                (draft / PRIVATE).mkdir(parents=True)
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    finally:
        holds_nothing = (path.is_dir() or path.suffix == ".lock" for path in folder.rglob("*"))
        if is_new and all(holds_nothing) and not draft.exists():
            shutil.rmtree(folder, ignore_errors=True)


def publish(draft: Path, folder: Path, run: dict[str, Any]) -> None:
    """Make a finished draft the folder's result."""
    files = list_files(draft)
    write_run(draft, run | {"files": files})
    for name in files:
        with (draft / name).open("rb+") as file:
            os.fsync(file.fileno())
    with edit_lock(folder):
        draft.rename(folder / _READY)
        _finish_moving(folder)


def _finish_moving(folder: Path) -> None:
    """Move a committed run into place. Each step can be repeated after a kill."""
    ready = folder / _READY
    if not ready.is_dir():
        return
    with edit_lock(folder):
        try:
            if (ready / RUN).exists():
                _move_in(ready, folder)
        except PermissionError as error:
            raise _HeldOpenError(error.filename2 or error.filename) from error
        shutil.rmtree(ready, ignore_errors=True)


def _move_in(ready: Path, folder: Path) -> None:
    outgoing = folder / _OUTGOING
    if (folder / RUN).exists():
        # Windows won't rename a file that is open, even to its own name. Find out while the
        # earlier run is still whole.
        for path in filter(Path.exists, _listed(folder, folder / RUN).values()):
            path.rename(path)
        (folder / RUN).replace(outgoing)
    if outgoing.exists():
        _remove_run(folder, outgoing)
    for name, path in _listed(folder, ready / RUN).items():
        if (ready / name).exists():
            make_way(folder, name, {})
            path.parent.mkdir(parents=True, exist_ok=True)
            (ready / name).replace(path)
    (ready / RUN).replace(folder / RUN)


def inside(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """Paths for `names`, but none outside `folder`: a listing may come from someone else."""
    paths, root = {name: folder / name for name in names}, folder.resolve()
    parents = {path.parent for path in paths.values()}
    allowed = {parent for parent in parents if parent.resolve().is_relative_to(root)}
    return {name: path for name, path in paths.items() if path.parent in allowed}


def _listed(folder: Path, listing: Path) -> dict[str, Path]:
    return inside(folder, json.loads(listing.read_bytes())["files"])


def _remove_run(folder: Path, listing: Path) -> None:
    own = json.loads(listing.read_bytes())["files"]
    for name, path in _listed(folder, listing).items():
        make_way(folder, name, own)
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()
    listing.unlink()
