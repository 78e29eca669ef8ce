"""What a rerun can take from an earlier result, to measure only what is missing or stale."""

import shutil
from collections.abc import Collection
from math import inf
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.pipeline.settings import READING, Settings
from mien.results import Result
from mien.results.storage.folder import FRAMES, MEASURED, inside
from mien.signal import SIGNALS, Signal, choices

# Raise it with any change to the frames or times that a file gives. Every signal is then stale.
READER_VERSION = 3


def signal_entries(draft: Path, settings: Settings) -> dict[str, dict[str, Any]]:
    """The `signals` of `run.json`, for a draft that has just been measured."""
    entries = {}
    for signal in settings.signals:
        folder = f"{MEASURED}/{signal.name}"
        paths = [*(draft / folder).rglob("*"), *(draft / name for name in signal.files)]
        sizes = {
            path.relative_to(draft).as_posix(): path.stat().st_size
            for path in sorted(filter(Path.is_file, paths))
        }
        entries[signal.name] = _origin(signal, settings) | {"folder": folder, "bytes": sizes}
    return entries


def keeping(earlier: Result | None, settings: Settings) -> Settings:
    """The settings, widened so that the run keeps every signal and file that `earlier` has.

    A run that would cover less of its time is refused. With `settings.replace`, neither holds.
    Areas that were drawn in the review page are added in either case.
    """
    if earlier is None:
        return settings
    settings = settings if settings.replace else _widened(earlier, settings)
    drawn = {name: areas for name, areas in earlier.drawn_areas.items() if areas}
    if not settings.has("foreground"):
        drawn.pop("zones", None)
    return settings.changed(**{name: {**getattr(settings, name), **drawn[name]} for name in drawn})


def _widened(earlier: Result, settings: Settings) -> Settings:
    was, run = earlier.run["settings"], earlier.run
    start_s, end_s = settings.start_s or 0, settings.end_s or inf
    if start_s > max(was.get("start_s") or 0, run["start_s"]) or end_s < min(
        was.get("end_s") or inf, run["end_s"]
    ):
        raise MienError(
            f"{earlier.folder} covers {run['start_s']:g} to {run['end_s']:g} s, and this run would "
            "lose some of that. Choose another output folder, or give --replace."
        )
    had = [name for name in choices() if name in run["signals"]]
    changes: dict[str, Any] = {name: True for name in ("masks", "regions") if was.get(name)}
    if missing := [name for name in had if not settings.has(name)]:
        changes["only"] = [*missing, *filter(settings.has, choices())]
        # A signal that was not asked for stays as it was measured.
        asked = {name for signal in settings.signals for name in signal.settings}
        own = {name for signal in missing for name in SIGNALS[signal].settings} - asked
        changes |= {name: was[name] for name in own & was.keys() if not getattr(settings, name)}
    return settings.changed(**changes)


def no_longer_set(earlier: Result | None, settings: Settings) -> list[str]:
    """The settings that gave `earlier` rows of their own, and that this run leaves unset."""
    was = earlier.run["settings"] if earlier else {}
    names = ("model", "actions", "zones", "excluded", "episodes")
    return [name for name in names if was.get(name) and not getattr(settings, name)]


def is_current(signal: Signal, earlier: Result, settings: Settings) -> bool:
    """Whether `earlier` has the signal from this version of it, under these settings."""
    entry = earlier.run["signals"].get(signal.name, {})
    return all(entry.get(key) == value for key, value in _origin(signal, settings).items())


def to_measure(earlier: Result | None, settings: Settings) -> list[Signal]:
    """The signals that are missing or stale, with those that exchange findings with them."""
    measuring = [signal for signal in settings.signals if signal.measure]
    if earlier is None or not (earlier.folder / FRAMES).exists():
        return measuring
    stale = {
        signal.name
        for signal in measuring
        if not (is_current(signal, earlier, settings) and _is_whole(signal, earlier))
    }
    groups = [{signal.name, *_inputs(signal, settings)} for signal in measuring]
    while more := {name for group in groups if group & stale for name in group} - stale:
        stale |= more
    return [signal for signal in measuring if signal.name in stale]


def carry_over(earlier: Result, draft: Path, names: Collection[str]) -> None:
    """Copy the records of some signals into a draft, with the frames and any playable video."""
    files = [name for signal in names for name in earlier.run["signals"][signal]["bytes"]]
    files += [name for name in earlier.run["files"] if name.endswith(".mp4")]
    for name, path in inside(draft, (*files, FRAMES)).items():
        if (earlier.folder / name).is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(earlier.folder / name, path)


def _origin(signal: Signal, settings: Settings) -> dict[str, Any]:
    """All that a signal's records depend on."""
    return {
        "version": signal.version,
        "reader_version": READER_VERSION,
        "with": _inputs(signal, settings),
        "settings": settings.record((*READING, *signal.settings)),
    }


def _inputs(signal: Signal, settings: Settings) -> list[str]:
    """The signals whose findings it reads while measuring."""
    if signal.measures_alone or not signal.measure:
        return []
    names = {name for name in (*signal.needs, *signal.uses) if settings.has(name)}
    return sorted(name for name in names if SIGNALS[name].measure)


def _is_whole(signal: Signal, earlier: Result) -> bool:
    sizes = earlier.run["signals"][signal.name]["bytes"].items()
    paths = ((earlier.folder / name, size) for name, size in sizes)
    return all(path.is_file() and path.stat().st_size == size for path, size in paths)
