"""The one way in for coded events, for `train`, `agree` and `export`."""

import logging
from pathlib import Path

from mien import signal
from mien.errors import MienError
from mien.formats import garbage_collection, media
from mien.formats.annotations.coded import CodedEvent, CodedEvents, ReadOptions
from mien.formats.annotations.vocabulary import interpret, same_name, with_targets_renamed
from mien.formats.registry import FORMATS, Format
from mien.results import Result, spans
from mien.results.events import Coding, Span
from mien.results.storage.folder import is_result, read_source
from mien.results.timeline import Timeline

# Clocks that differ by less than this, one frame at 25 a second, need no decision from the user.
_SLIGHT_OFFSET_S = 0.04

_log = logging.getLogger(__name__)


@garbage_collection.paused()
def read_events(
    path: Path | str, reading: ReadOptions | None = None, video: Result | Path | str | None = None
) -> CodedEvents:
    """Read another tool's file of events, a table of them, or a result with its edits applied.

    `reading` says what the codes and names in `path` mean. `video` is the recording that was coded,
    or its result. It picks that recording from a file that tells of several, and moves the times
    from a player's clock to Mien's.
    """
    path, reading = Path(path), reading or ReadOptions()
    if path.is_dir():
        return events_of_result(Result(path), reading)
    recording = Path(video) if isinstance(video, str) else video
    if isinstance(recording, Path) and is_result(recording):
        recording = Result(recording)
    kind = format_of(path)
    assert kind.read is not None
    tiers = kind.read(path, reading.observation, _video_named(recording))
    if offset_s := _offset_s(path, reading.clock or kind.clock, recording):
        for tier in tiers:
            tier.marks = [mark.moved(-offset_s) for mark in tier.marks]
    coding = interpret(path, tiers, reading)
    return coding if reading.coded is None else coding.limited_to(reading.coded)


def format_of(path: Path) -> Format:
    """The format that reads this file: by its suffix, and then by its content."""
    readers = [FORMATS[name] for name in sorted(FORMATS) if FORMATS[name].read]
    for kind in sorted(readers, key=lambda kind: kind.recognises is None):
        if kind.has_suffix(path) and (kind.recognises is None or kind.recognises(path)):
            return kind
    suffixes = sorted(
        {suffix for kind in readers for suffix in (kind.suffix, *kind.other_suffixes)}
    )
    raise MienError(f"{path} is not a result folder, and ends in none of {', '.join(suffixes)}")


def _video_named(recording: Result | Path | None) -> Path | None:
    if not isinstance(recording, Result):
        return recording
    return recording.video_path or Path(read_source(recording.folder).get("path", recording.folder))


def _offset_s(path: Path, clock: str | None, recording: Result | Path | None) -> float:
    offset_s = 0.0 if clock == "frames" else media.clock_offset_s(recording)
    if clock is None and offset_s > _SLIGHT_OFFSET_S:
        _log.warning(
            "%s is taken to count from the video's first picture, which a player shows at %.2f s. "
            "If its times were read off a player, add --clock player.",
            path,
            offset_s,
        )
    return 0.0 if clock is None else offset_s


def events_of_result(result: Result, reading: ReadOptions) -> CodedEvents:
    reviewed = result.reviewed if reading.reviewed_only else None
    coding = events_of_coding(result.folder, result.coding, result.timeline, reviewed)
    names = {same_name(name): person for name, person in reading.persons.items()}
    if names:
        coding = coding.renamed({p: names.get(same_name(p), p) for p in coding.persons})
        coding = with_targets_renamed(coding, names)
    return coding if reading.coded is None else coding.limited_to(reading.coded)


def events_of_coding(
    source: Path, coding: Coding, timeline: Timeline, reviewed: list[Span] | None = None
) -> CodedEvents:
    measures = signal.measures()
    subjects = [subject for subject in coding.subjects if subject[1] not in measures]
    coded = []
    for person, action in subjects:
        watched = coding.observable(person, action)
        if reviewed is not None:
            own = [s for s in reviewed if s.what == action and s.person in (None, person)]
            watched = spans.intersect(watched, [(s.start_s, s.end_s) for s in own])
        coded += [Span(person, action, *interval) for interval in watched]
    return CodedEvents(
        source,
        [CodedEvent.of(event, event.person) for event in coding.events],
        subjects,
        coded,
        [span for span in coding.spans if span.reason is not None and span.what not in measures],
        timeline=timeline,
    )
