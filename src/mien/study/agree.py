"""Agreement between two codings, of one recording or of a study: `mien.agree`."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mien.agreement.consensus import own_coding, two_coders
from mien.agreement.statistics import (
    Matching,
    Tally,
    compare,
    plain,
    row_of,
    shared_actions,
    statistics,
)
from mien.errors import MienError
from mien.formats import CodedEvents, ReadOptions, read_events
from mien.formats.annotations.coded import Clock
from mien.formats.annotations.reader import events_of_coding, events_of_result
from mien.formats.annotations.vocabulary import action_named, same_name
from mien.phrases import listed
from mien.results import Coding, Result, spans
from mien.results.edits.codings import MACHINE
from mien.results.storage.folder import is_result
from mien.study import labels
from mien.study.batch.manifest import is_registered
from mien.study.sheet.reader import is_study_sheet, read_sheet
from mien.study.study import Study

RESAMPLES = 2000
# With fewer participants, resampling them says nothing about the next one.
FEWEST_PARTICIPANTS = 5
_WITH_INTERVALS = ("f1", "kappa", "onset_bias_s", "onset_error_s")

_log = logging.getLogger(__name__)

Row = dict[str, Any]
Source = str | Path | Result | Study


class _Pair(NamedTuple):
    participant: str | None
    a: CodedEvents
    b: CodedEvents


def agree(
    a: str | Path | Result | Study,
    b: str | Path | Result | Study | None = None,
    *,
    tolerance_s: float = Matching.tolerance_s,
    by_onset: bool = False,
    actions: Sequence[str] = (),
    by_person: bool = False,
    coders: Sequence[str] | None = None,
    codes: Mapping[str, str] | None = None,
    persons: Mapping[str, str] | None = None,
    coded: Sequence[tuple[float, float]] | None = None,
    observation: str | None = None,
    clock: Clock | None = None,
) -> pa.Table:
    """Compare two codings: a row for each action, or for each person and action.

    `a` and `b` are results or files of events. For a study, give its sheet and its folder, or
    two coders' sheets. With one result alone, the machine is compared with its reviewer. With
    one result or study and two `coders`, those are compared; one of them may be `"machine"`. A
    result from `coded_by` stands for that coder's coding.

    Events match if they overlap or lie within `tolerance_s`, or with `by_onset` if their onsets
    do. `actions` chooses what to compare, and `by_person` gives each person's rows. `codes`,
    `persons`, `coded`, `observation` and `clock` say how to read the files, as in `ReadOptions`.
    """
    how = ReadOptions(codes or {}, persons or {}, coded, observation, clock=clock)
    matching = Matching(tolerance_s, by_onset)
    return table_of(_rows(a, b, how, matching, actions, by_person, coders))


def table_of(rows: list[Row]) -> pa.Table:
    table = pa.Table.from_pylist(rows)
    # A statistic that is null in every row is still a column of numbers.
    kinds = [f.with_type(pa.float64()) if pa.types.is_null(f.type) else f for f in table.schema]
    return table.cast(pa.schema(kinds))


def _path(source: Source) -> Path:
    return source.folder if isinstance(source, Result | Study) else Path(source)


def _result(source: Source) -> Result:
    """The result as its folder has it now, under the coder whom `source` stands for, if any."""
    result = Result(_path(source))
    return result.coded_by(source.coder) if isinstance(source, Result) and source.coder else result


def _rows(
    first: Source,
    second: Source | None,
    reading: ReadOptions,
    matching: Matching,
    actions: Sequence[str],
    by_person: bool,
    coders: Sequence[str] | None,
) -> list[Row]:
    a, b = _path(first), None if second is None else _path(second)
    is_study = b is not None and any(map(is_study_sheet, (a, b)))
    if coders is not None:
        if b is not None or isinstance(coders, str) or len(coders) != 2:
            raise MienError("To compare coders, give one result or study, and two names")
        study = first if isinstance(first, Study) else Study(a)
        is_study, pairs = not is_result(a), _of_coders(study, coders, reading)
    elif not is_study and (out := next((p for p in (a, b) if p and is_registered(p)), None)):
        raise MienError(
            f"{out} holds a study. Give its sheet with it, two --coders, or one of its results"
        )
    elif second is None:
        pairs = _machine_and_reviewer(_result(first), reading)
    elif is_study:
        pairs = _of_study(a, _path(second), reading)
    else:
        pairs = [_of_recording(first, second, reading)]
    # In a study, a coder who used a code for anyone looked for it in everyone.
    in_a = {action for pair in pairs for action in pair.a.actions}
    in_b = {action for pair in pairs for action in pair.b.actions}
    actions = shared_actions(in_a, in_b, [action_named(own) or own for own in actions])
    tallies: dict[str, dict[str | None, list[Tally]]] = {a: defaultdict(list) for a in actions}
    for pair in pairs:
        for person, action, tally in compare(pair.a, pair.b, actions, matching):
            if tally.compared_s:
                tallies[action][pair.participant or person].append(tally)
    if not any(tallies.values()):
        raise MienError("The two codings have no time in common in which both could observe anyone")
    if by_person:
        return [
            {"person": person, "action": action} | row_of(own)
            for action, of_action in tallies.items()
            for person, own in of_action.items()
        ]
    rows = []
    for action, of_action in tallies.items():
        sums = [np.sum(own, axis=0) for own in of_action.values()]
        row = row_of(Tally(*own) for own in sums)
        rows.append({"action": action} | (_with_intervals(row, sums) if is_study else row))
    return rows


def intervals(tallies: np.ndarray) -> dict[str, tuple[float, float]]:
    """95% intervals from a tally for each participant, as (participants, fields).

    A participant's events are not independent, so whole participants are resampled. The
    percentiles are widened as Student's t is wider than the normal, or few would give too narrow
    an interval (Hesterberg's expanded percentile interval).
    """
    from scipy.special import ndtr, stdtrit

    count = len(tallies)
    if count < FEWEST_PARTICIPANTS:
        return dict.fromkeys(_WITH_INTERVALS, (np.nan, np.nan))
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    ordered = tallies[np.lexsort(tallies.T)]
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    resampled = statistics(draws @ ordered)
    known = {name: resampled[name][np.isfinite(resampled[name])] for name in _WITH_INTERVALS}
    return {
        name: tuple(np.quantile(values, [tail, 1 - tail])) if len(values) else (np.nan, np.nan)
        for name, values in known.items()
    }


def _with_intervals(row: Row, sums: list[np.ndarray]) -> Row:
    bounds = intervals(np.reshape(sums, (-1, len(Tally._fields))))
    widened: Row = {"participants": len(sums)}
    for name, value in row.items():
        widened[name] = value
        if name in bounds:
            widened[f"{name}_low"], widened[f"{name}_high"] = map(plain, bounds[name])
    return widened


def _of_recording(a: Source, b: Source, reading: ReadOptions) -> _Pair:
    """The user's names for persons are changed to those of a result, never the other way."""
    sides = [_result(side) if _path(side).is_dir() else _path(side) for side in (a, b)]
    video = next((side for side in sides if isinstance(side, Result)), None)
    first, second = (
        _read_result(side, replace(reading, persons={}) if side is video else reading)
        if isinstance(side, Result)
        else read_events(side, reading, video)
        for side in sides
    )
    return _Pair(None, first, second)


def _read_result(result: Result, reading: ReadOptions) -> CodedEvents:
    """A result that someone has reviewed is their coding only where they reviewed it."""
    whole, names = events_of_result(result, reading), result.coders_in_tables
    if not (names and result.reviewed):
        if names:
            _warn_of_mixture(result)
        return whole
    _log.info("%s counts as coded by %s, where it was reviewed.", result.folder, listed(names))
    names_of = {same_name(name): person for name, person in reading.persons.items()}
    own = events_of_coding(result.folder, own_coding(result), result.timeline)
    own = own.renamed({p: names_of.get(same_name(p), p) for p in own.persons})
    return replace(whole, events=own.events, coded=own.coded)


def _warn_of_mixture(result: Result) -> None:
    _log.warning(
        "%s is the machine's coding with corrections by %s, and not a coder's own.",
        result.folder,
        " and ".join(result.coders_in_tables),
    )


def _machine_and_reviewer(result: Result, reading: ReadOptions) -> list[_Pair]:
    folder = result.folder
    if not result.coders_in_tables and len(result.coders) > 1:
        raise MienError(f"{folder} has codings by {', '.join(result.coders)}. Give two --coders")
    if not result.coders_in_tables and result.coders:
        result = result.coded_by(result.coders[0])
    if not result.reviewed:
        raise MienError(f"{folder} has no reviewed spans. Mark some, or give a second coding")
    _log.info("A is the machine, and B is %s.", " and ".join(result.coders_in_tables))
    return _by_person(result, _machines(result), own_coding(result), reading, {})


def _of_coders(study: Study, coders: Sequence[str], reading: ReadOptions) -> list[_Pair]:
    """The recordings that both have coded. A participant is resampled whole, over their visits."""
    pairs, sighted, is_single = [], set(), is_result(study.folder)
    names = [name for name in coders if name.casefold() != MACHINE]
    if not names:
        raise MienError("Give the name of at least one coder")
    for recording in (own for own in study.recordings if is_single or not own.summary.failure):
        result = Result(recording.folder)
        if not is_single and any(result.codings.coder_of(n) not in result.coders for n in names):
            continue
        if len(names) == 2:
            two_coders(result, *names)
        views = {name: result.coded_by(name) for name in names}
        for name, view in views.items():
            if unfit := view.unfit_edits:
                _log.warning(
                    "%s: %d changes by %s no longer fit, and are left out. The first: %s.",
                    *(result.folder, len(unfit), name, unfit[0]),
                )
        sighted |= {name for name, view in views.items() if not view.is_blind}
        a, b = (own_coding(views[n]) if n in views else _machines(result) for n in coders)
        persons = result.assignment.persons
        owners = {p: p if is_single else f"{recording.name}: {p}" for p in [*persons, None]}
        if recording.entry.members:
            seated = recording.summary.seating.persons
            owners = {person: name for name, own in seated.items() for person in own}
        coded = spans.subtract(reading.coded or [(-inf, inf)], recording.entry.excluded)
        pairs += _by_person(result, a, b, replace(reading, coded=coded), owners)
    if not pairs:
        raise MienError(
            f"{' and '.join(coders)} have no reviewed time in common in {study.folder}. Each coder "
            "must mark what they have watched as reviewed"
        )
    if sighted and len(names) == 2:
        _log.warning(
            "%s saw the machine's events, so these codings are not independent of it.",
            " and ".join(sorted(sighted)),
        )
    return pairs


def _machines(result: Result) -> Coding:
    """The machine's events, with people as the edits have them. It has none of the user's own."""
    return result.coded_by("", blind=False).coding


def _by_person(
    result: Result, a: Coding, b: Coding, reading: ReadOptions, owners: dict[Any, Any]
) -> list[_Pair]:
    """A pair for each person whom both coded. With `owners`, only for those that it names."""
    in_b, common = set(b.subjects), defaultdict(list)
    for subject in filter(in_b.__contains__, a.subjects):
        common[subject[0]].append(subject)
    sides = [events_of_coding(result.folder, own, result.timeline) for own in (a, b)]
    if reading.coded is not None:
        sides = [side.limited_to(reading.coded) for side in sides]
    pairs = []
    for person, subjects in common.items():
        first, second = (replace(side, subjects=subjects) for side in sides)
        if not owners or person in owners:
            pairs.append(_Pair(owners.get(person), first, second))
    return pairs


def _of_study(a: Path, b: Path, reading: ReadOptions) -> list[_Pair]:
    if not is_study_sheet(a):
        return [_Pair(pair.participant, pair.b, pair.a) for pair in _of_study(b, a, reading)]
    entries = read_sheet(a, must_exist=["events"])
    if b.is_dir():
        pairs = list(_sheet_and_results(Study(b, a), reading))
    elif is_study_sheet(b):
        theirs = {
            (entry.video, member.participant.casefold()): coding
            for entry in read_sheet(b, must_exist=["events"])
            for member, coding in labels.coded_by_hand(entry, reading)
        }
        pairs = [
            _Pair(member.participant, coding, theirs[key])
            for entry in entries
            for member, coding in labels.coded_by_hand(entry, reading)
            if (key := (entry.video, member.participant.casefold())) in theirs
        ]
    else:
        raise MienError(f"{a} is a study sheet. Give its output folder, or another sheet, with it")
    if not pairs:
        raise MienError(f"No participant of {a} is in both codings. Fill in its column `events`")
    return pairs


def _sheet_and_results(study: Study, reading: ReadOptions) -> Iterator[_Pair]:
    for recording in study.recordings:
        summary = recording.summary
        for member, coding in labels.coded_by_hand(recording.entry, reading, recording.folder):
            name = member.participant
            if why := summary.failure or summary.seating.problems.get(name):
                _log.warning("%s in %s is left out: %s", name, recording.name, why)
            else:
                if (result := Result(recording.folder)).coders_in_tables:
                    _warn_of_mixture(result)
                yield _Pair(name, coding, labels.coded_by_mien(recording, name))
