"""Write one recording, or one coder's file, in a registered format."""

from pathlib import Path

from mien.errors import MienError
from mien.formats import garbage_collection, media
from mien.formats.annotations.coded import CodedEvents
from mien.formats.annotations.layout import tiers_of
from mien.formats.annotations.reader import events_of_coding
from mien.formats.annotations.tiers import TierDocument
from mien.formats.registry import Format
from mien.formats.selection import ExportSelection


def write_result(path: Path, selection: ExportSelection, kind: Format) -> None:
    result = selection.result
    for table in kind.needs:
        if not result.has(table):
            raise MienError(
                f"{result.folder} has no {table}.parquet, which --to {kind.name} needs. "
                "Code it again without --only"
            )
    if kind.write is not None:
        kind.write(path, selection)
        return
    coding = events_of_coding(result.folder, selection.coding, result.timeline)
    places: dict[str | None, int] = {name: n for n, name in enumerate(selection.persons)}
    coding.subjects.sort(key=lambda subject: places.get(subject[0], len(places)))
    offset_s = media.clock_offset_s(result) if kind.clock == "player" else 0.0
    write_events(path, coding, kind, result.video_path, offset_s)


@garbage_collection.paused()
def write_events(
    path: Path, coding: CodedEvents, kind: Format, video: Path | None = None, offset_s: float = 0.0
) -> None:
    """`offset_s` is added to every time, to put it on the clock of the format's tool."""
    if kind.write_tiers is None:
        raise MienError(f"{coding.source} holds only events, so --to {kind.name} is not for it")
    source, timeline = coding.source, coding.timeline
    if timeline is None:
        stated = [*(coding.coded or []), *coding.unobservable]
        ends_s = [span.end_s for span in stated] + [end_s for _, end_s in coding.within]
        ends_s += [event.offset_s for event in coding.events]
        end_s = max([0.0, *(end_s for end_s in ends_s if end_s < float("inf"))])
        name, date = source.stem, source.stat().st_mtime
    else:
        end_s = float(timeline.ends_s[-1])
        name, date = source.name, (source / "events.csv").stat().st_mtime
    tiers = tiers_of(coding, end_s, offset_s)
    document = TierDocument(name, date, tiers, end_s + offset_s, video, timeline, offset_s)
    kind.write_tiers(path, document)
