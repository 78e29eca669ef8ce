"""Write a file whole or not at all, hash it, and say where it is."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path, with the same suffix. It takes `path`'s place once all went well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.draft{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def place_of(path: Path, folder: Path) -> dict[str, str]:
    """A path both whole and relative to `folder`, so that either one or both may be moved."""
    relative = str(path)
    with suppress(ValueError):  # Windows has no path from one drive to another.
        relative = Path(os.path.relpath(path, folder)).as_posix()
    return {"path": str(path), "relative": relative}
