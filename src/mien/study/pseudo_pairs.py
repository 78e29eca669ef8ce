"""Synchrony between people who never met: the chance level that a shared task alone gives."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.files import replacing
from mien.results.storage.folder import PRIVATE
from mien.study.batch.recording_summary import Recording, StoredPair

# Each pair gets at most this many partners, so that the work grows only as the study does.
MOST_PARTNERS = 20
_CACHE = "pseudo_pairs.json"


class _Pair(NamedTuple):
    recording: Recording
    stored: StoredPair

    @property
    def key(self) -> tuple:
        return self.recording.name, *self.stored[:4]

    @property
    def members(self) -> set[str]:
        """Nobody may be in both real pairs, nor of the same dyad or family, or they did meet.

        A column titled `group` doesn't count, since it may well hold patients and controls.
        """
        entry = self.recording.entry
        names = {f"participant {member.participant}" for member in entry.members}
        have_met = entry.group and entry.group_title != "group"
        return names | {f"group {entry.group}" if have_met else self.recording.name}


def pseudo_chances(folder: Path, recordings: Sequence[Recording]) -> dict[tuple, tuple[float, int]]:
    """For each (recording, a, b, episode, measure): the mean synchrony of `a` with those who have
    `b`'s role in other recordings of that condition and episode, and how many they are."""
    path, earlier = folder / PRIVATE / _CACHE, {}
    with suppress(OSError, ValueError):
        earlier = json.loads(path.read_bytes())
    values: dict[str, float | None] = {}
    chances, load = {}, lru_cache(2 * MOST_PARTNERS)(_series)
    for pool in _pools(recordings):
        for place, pair in enumerate(pool):
            found = []
            for other in islice(_strangers(pool, place), MOST_PARTNERS):
                name = f"{pair.stored.sha256} {other.stored.sha256}"
                if name not in earlier:
                    own, theirs = (load(p.recording.folder, p.stored.sha256) for p in (pair, other))
                    earlier[name] = _pseudo_synchrony(own, theirs, pair.stored.windows)
                values[name] = earlier[name]
                found += [] if values[name] is None else [values[name]]
            if found:
                chances[pair.key] = float(np.mean(np.array(found))), len(found)
    if values and path.parent.is_dir():
        with suppress(OSError), replacing(path) as draft:
            draft.write_text(json.dumps(values), encoding="utf-8")
    return chances


def _pools(recordings: Sequence[Recording]) -> list[list[_Pair]]:
    pools = defaultdict(list)
    for recording in recordings:
        members = dict(recording.members)
        for stored in recording.summary.series:
            a, b = members[stored.a], members[stored.b]
            pools[a.role, b.role, a.condition, stored.episode, stored.measure].append(
                _Pair(recording, stored)
            )
    return list(pools.values())


def _strangers(pool: list[_Pair], place: int) -> Iterator[_Pair]:
    own = pool[place]
    for other in (pool[n] for n in chain(range(place + 1, len(pool)), range(place))):
        if other.stored.sha256 != own.stored.sha256 and not other.members & own.members:
            yield other


def _series(folder: Path, sha256: str) -> np.ndarray | None:
    """None for a result that is read-only, where they could not be stored."""
    path = StoredPair.path(folder, sha256)
    return np.load(path) if path.exists() else None


def _pseudo_synchrony(
    own: np.ndarray | None, theirs: np.ndarray | None, windows: Sequence[int]
) -> float | None:
    """The stranger takes the partner's place, with the partner's length and missing time."""
    from mien.measures.synchrony import Windows, grand_average

    if own is None or theirs is None or 2 * theirs.shape[1] < own.shape[1]:
        return None
    stranger = np.resize(theirs[1], own.shape[1])
    # Gaps are filled from the stranger's other samples, or chance would rest on less data.
    gaps = np.isnan(stranger)
    stranger[gaps] = np.resize(theirs[1][np.isfinite(theirs[1])][::-1], gaps.sum())
    value = grand_average(own[0], np.where(np.isnan(own[1]), np.nan, stranger), Windows(*windows))
    return value if np.isfinite(value) else None
