"""A result's recording: its frames, its hash for `run.json`, and its place for `private/`."""

import json
from pathlib import Path
from typing import Any

from mien.files import place_of, replacing, sha256
from mien.pipeline.settings import Settings
from mien.results.storage.folder import PRIVATE, SOURCE, files_of, fingerprint, hash_of
from mien.video import Video


def open_video(path: Path, settings: Settings) -> Video:
    s = settings
    return Video(path, fps=s.fps, start_s=s.start_s, end_s=s.end_s, fields=s.fields)


def content_hash(path: Path) -> str:
    """A file's SHA-256. For a folder of frames, that of its files' names and hashes."""
    if not path.is_dir():
        return sha256(path)
    return hash_of([(file.name, sha256(file)) for file in files_of(path)])


def describe(path: Path, folder: Path) -> dict[str, Any]:
    """Where the recording of the result in `folder` is, and how to tell that it has changed."""
    return place_of(path.resolve(), folder.resolve()) | fingerprint(path.resolve())


def write_source(folder: Path, description: dict[str, Any]) -> None:
    with replacing(folder / PRIVATE / SOURCE) as draft:
        draft.write_text(json.dumps(description, indent=1), encoding="utf-8")
