"""Which recording a result came from: its hash for `run.json`, and its place for `private/`."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from mien.files import replacing
from mien.results.folder import PRIVATE, SOURCE, sha256


def content_hash(path: Path) -> str:
    """A file's SHA-256. For a folder of frames, that of its files' names and hashes."""
    if not path.is_dir():
        return sha256(path)
    return _digest([(file.name, sha256(file)) for file in _files(path)])


def describe(path: Path, folder: Path) -> dict[str, Any]:
    """Where the recording of the result in `folder` is, and a stamp that changes when it does."""
    path, relative = path.resolve(), str(path.resolve())
    with suppress(ValueError):  # Windows has no path from one drive to another.
        relative = Path(os.path.relpath(path, folder.resolve())).as_posix()
    stats = [(file.name, file.stat()) for file in _files(path)]
    stamp = _digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])
    size = sum(stat.st_size for _, stat in stats)
    return {"path": str(path), "relative": relative, "bytes": size, "stamp": stamp}


def write_source(folder: Path, description: dict[str, Any]) -> None:
    with replacing(folder / PRIVATE / SOURCE) as draft:
        draft.write_text(json.dumps(description, indent=1), encoding="utf-8")


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]


def _digest(facts: list) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
