"""The last lines of a run: who and what was found, what was lost, and where the report is."""

from collections.abc import Iterator
from textwrap import fill

from mien.results import Result, reasons, spans
from mien.results.events import NOT_IN_VIEW, PRESENT

_MOST_PERSONS, _MOST_LOSSES, _WIDTH = 8, 6, 100
_NO_BREAK = "\N{NO-BREAK SPACE}"  # keeps a count on the line of its action


def findings(result: Result) -> str:
    lines = (fill(line, _WIDTH, subsequent_indent="    ") for line in _lines(result))
    found = (line.replace(_NO_BREAK, " ") for line in lines)
    return "\n".join([*found, f"Open {result.folder / 'report.html'} in a browser."])


def _lines(result: Result) -> Iterator[str]:
    persons = result.coding.persons
    if persons or result.has("faces") or result.has("people"):
        count = {0: "nobody", 1: "1 person"}.get(len(persons), f"{len(persons)} people")
        yield f"Found {count} in {result.run['end_s'] - result.run['start_s']:.1f} s."
    yield from _some([_of_person(result, person) for person in persons], _MOST_PERSONS)
    if counts := _counts(result, None):
        yield f"  The scene: {counts}"
    yield from _some(reasons.losses(result.coding), _MOST_LOSSES)


def _some(lines: list[str], most: int) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:most])
    if len(lines) > most:
        yield f"  The report has {len(lines) - most} more."


def _of_person(result: Result, person: str) -> str:
    coding = result.coding
    in_view = [*map(result.timeline.extent, coding.events_of(person, PRESENT))] or [
        (span.start_s, span.end_s)
        for span in coding.spans_of(person, "head_pose")
        if span.reason != NOT_IN_VIEW
    ]
    counts = _counts(result, person) or "no events"
    return f"Person {person}, in view for {spans.total_s(in_view):.1f} s: {counts}"


def _counts(result: Result, person: str | None) -> str:
    coding = result.coding
    counts = {action: len(coding.events_of(person, action)) for action in coding.actions}
    found = sorted(counts.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{n}{_NO_BREAK}{action}" for action, n in found if n and action != PRESENT)
