"""Nested dataclasses of arrays and numbers, to and from a NumPy archive with no pickles."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from mien.errors import MienError
from mien.files import replacing

FORMAT = 1
_FORMAT_KEY = "mien_scene_format"

State = TypeVar("State")


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if is_dataclass(value):
        for field in fields(value):
            yield from _flatten(getattr(value, field.name), f"{name}.{field.name}")
    elif isinstance(value, list):
        yield name, len(value)
        for index, item in enumerate(value):
            yield from _flatten(item, f"{name}.{index}")
    elif value is not None:
        yield name, value


def _rebuild(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if type(None) in get_args(kind):
        present = any(key == name or key.startswith(f"{name}.") for key in arrays)
        return _rebuild(get_args(kind)[0], name, arrays) if present else None
    if get_origin(kind) is list:
        return [_rebuild(get_args(kind)[0], f"{name}.{n}", arrays) for n in range(arrays[name])]
    if isinstance(kind, type) and is_dataclass(kind):
        parts = get_type_hints(kind).items()
        return kind(**{key: _rebuild(part, f"{name}.{key}", arrays) for key, part in parts})
    return arrays[name] if kind is np.ndarray else kind(arrays[name])


def save_state(state: object, path: Path) -> None:
    arrays: dict[str, Any] = {_FORMAT_KEY: FORMAT, **dict(_flatten(state, "state"))}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_state(kind: type[State], path: Path) -> State:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            version = int(arrays[_FORMAT_KEY])
            if version <= FORMAT:
                return _rebuild(kind, "state", arrays)
    except OSError as error:
        raise MienError(f"Can't read {path}: {error.strerror}.") from error
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise MienError(f"{path} is not a saved scene model, or is damaged.") from error
    raise MienError(f"{path} was saved by a newer Mien (format {version}): upgrade to open it.")
