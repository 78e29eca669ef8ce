"""Learn actions from the user's own codes: `mien.train` and `mien.evaluate`."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mien import signal
from mien.actions import Model
from mien.actions.catalogue import ACTIONS
from mien.actions.detectors.blinks import BLINK, EYES_CLOSED
from mien.actions.detectors.classifier import REGION_NAMES, FeatureSelection
from mien.actions.features.motion import HANDS
from mien.actions.features.record import alike
from mien.actions.model import ACTION_NAME, MOST_ACTIONS
from mien.actions.training.classifiers import CLEARANCE_S, FOLDS, ActionToLearn
from mien.actions.training.dataset import ABSENT, LabelledTrack, within
from mien.errors import MienError
from mien.formats import ReadOptions
from mien.formats.annotations.coded import Clock
from mien.formats.annotations.vocabulary import same_name
from mien.results import Result, spans
from mien.study import DEFAULT_OUT
from mien.study.agree import table_of
from mien.study.sheet.reader import is_study_sheet
from mien.study.training.dataset import annotations_of
from mien.study.training.left_out import fit, left_out_rows, people_of, seen_spans, without

LEAST_EXAMPLES, LEAST_PEOPLE, LEAST_ABSENT_S = 10, 2, 3.0
LONGEST_TRANSIENT_S = 0.4  # an action whose median event is shorter is decoded as blinks are
# These are decoded as Mien's own are. For any other name, the user's events decide.
_FIXED_KINDS = (BLINK, EYES_CLOSED, "brow_raise", "brow_lower", "smile")
EMPTY: Mapping[str, str] = MappingProxyType({})

Source = str | Path | Result

_log = logging.getLogger(__name__)


class _Request(NamedTuple):
    paths: list[Path]
    events: Sequence[str | Path]
    participants: Sequence[str]
    actions: Sequence[str]
    regions: Mapping[str, str]
    one_sided: Sequence[str]
    results: Path
    reading: ReadOptions

    @property
    def names_people(self) -> bool:
        return bool(self.participants) or all(map(is_study_sheet, self.paths))


def train(
    sources: Source | Iterable[Source],
    *,
    events: Sequence[str | Path] = (),
    participants: Sequence[str] = (),
    actions: Sequence[str] = (),
    regions: Mapping[str, str] = EMPTY,
    one_sided: Sequence[str] = (),
    kernel: bool = False,
    results: str | Path = DEFAULT_OUT,
    codes: Mapping[str, str] = EMPTY,
    persons: Mapping[str, str] = EMPTY,
    coded: Sequence[spans.Interval] | None = None,
    observation: str | None = None,
    clock: Clock | None = None,
) -> Model:
    """Learn the coded actions. Mien's own actions that were not learned stay in the model.

    Use `.save(path)` on the model, and then `mien.code(video, model=path)`. Its `notes` have each
    learned action's `left_out_f1`, which is None with too few people.

    `sources` are study sheets, videos or results. `events` has a file of coded events for each
    video or result, and `participants` says who is in each. `actions` chooses what to learn,
    `regions` says where each new action shows, and `one_sided` actions keep the halves of the face
    apart. `kernel` chooses the nonlinear SVM. Videos with no result under `results` are coded
    there. `codes`, `persons`, `coded`, `observation` and `clock` say how to read the files, as for
    `read_events`.
    """
    reading = ReadOptions(codes, persons, coded, observation, clock=clock)
    request = _Request(
        _paths(sources), events, participants, actions, regions, one_sided, Path(results), reading
    )
    wanted, tracks = _prepare(request)
    _require(wanted, tracks)
    model = fit(wanted, tracks, kernel=kernel)
    people, notes = people_of(tracks), {}
    groups = [people[fold::FOLDS] for fold in range(min(FOLDS, len(people)))]
    for action in wanted:
        own = notes[action.name] = {**model.notes[action.name], "left_out_f1": None}
        verdict = "Too few people have it to score it on anyone left out."
        if not any(_lack(action, without(tracks, group)) for group in groups):
            with suppress(MienError):  # what the others alone can't teach has no score
                row = left_out_rows([action], tracks, groups, kernel=kernel)[-1]
                own["left_out_f1"] = row["f1"]
                whom = "people" if request.names_people else "recordings"
                verdict = f"Its F1 on {whom} left out is {row['f1'] or 0:.2f}."
        counts = own["examples"], own["people"]
        _log.info("Learned %s from %d events of %d people. %s", action.name, *counts, verdict)
    return Model.load() | replace(model, notes=notes)


def evaluate(
    sources: Source | Iterable[Source],
    *,
    events: Sequence[str | Path] = (),
    participants: Sequence[str] = (),
    actions: Sequence[str] = (),
    regions: Mapping[str, str] = EMPTY,
    one_sided: Sequence[str] = (),
    kernel: bool = False,
    results: str | Path = DEFAULT_OUT,
    codes: Mapping[str, str] = EMPTY,
    persons: Mapping[str, str] = EMPTY,
    coded: Sequence[spans.Interval] | None = None,
    observation: str | None = None,
    clock: Clock | None = None,
) -> pa.Table:
    """Leave one person out: a row for each action and person, and one for everyone.

    Takes what `train` takes. Each person is coded by a model that learned, and chose its settings,
    from the others alone.
    """
    reading = ReadOptions(codes, persons, coded, observation, clock=clock)
    request = _Request(
        _paths(sources), events, participants, actions, regions, one_sided, Path(results), reading
    )
    if not request.names_people:
        raise MienError(
            "To leave a person out, Mien must know who is in each recording. Give --participant "
            "for each, or use a study sheet."
        )
    wanted, tracks = _prepare(request)
    _require(wanted, tracks)
    for person in people_of(tracks):
        _require(wanted, without(tracks, [person]), f"Without {person}, ")
    groups = [[person] for person in people_of(tracks)]
    return table_of(left_out_rows(wanted, tracks, groups, kernel=kernel, log=_log.info))


def _paths(sources: Source | Iterable[Source]) -> list[Path]:
    several = [sources] if isinstance(sources, Source) else list(sources)
    if not several:
        raise MienError("Give a study sheet, or videos or results, to learn from.")
    for each in several:
        if isinstance(each, Result) and each.coder:
            raise MienError(
                f"Training follows the coding that feeds the tables of {each.folder}. To learn "
                f"from that of {each.coder}, choose it with use_for_tables."
            )
    return [each.folder if isinstance(each, Result) else Path(each) for each in several]


def _prepare(request: _Request) -> tuple[list[ActionToLearn], list[LabelledTrack]]:
    regions = {name: action.region for name, action in ACTIONS.items()} | {"smile": "lower_face"}
    for name, region in request.regions.items():
        if region.lower() not in REGION_NAMES:
            raise MienError(
                f"{name}'s region must be one of {', '.join(REGION_NAMES)}, not {region}."
            )
    files = [Path(file) for file in request.events]
    only = "face,body" if HANDS in map(str.lower, request.regions.values()) else "face"
    annotations = annotations_of(
        request.paths, files, request.participants, request.results, request.reading, only
    )
    coded = {
        same_name(action): action for annotation in annotations for action in annotation.actions
    }
    if not coded:
        raise MienError("No facial action was coded in these recordings.")

    def spelled(name: str) -> str:
        if same_name(name) not in coded:
            raise MienError(f"Nobody coded {name}. The codes are: {', '.join(coded.values())}.")
        return coded[same_name(name)]

    regions |= {spelled(name): region.lower() for name, region in request.regions.items()}
    one_sided = set(map(spelled, request.one_sided))
    names = list(dict.fromkeys(map(spelled, request.actions)))
    unplaced = [name for name in names or coded.values() if name not in regions]
    if unplaced:
        advice = (
            f"{', '.join(unplaced)} can be learned once each has a region, as in "
            f"--region {unplaced[0]}=mouth. The regions are {', '.join(REGION_NAMES)}."
        )
        if names or len(unplaced) == len(coded):
            raise MienError(advice)
        _log.warning("Left out for now: %s", advice)
    # One spelling for each person, so that "P01" and "p01" are never on both sides of a test.
    people: dict[str, str] = {}
    wanted = names or [name for name in coded.values() if name in regions]
    owners = [people.setdefault(same_name(t.participant), t.participant) for t in annotations]
    tracks = [
        replace(annotation, participant=name).labelled_track(
            wanted, [regions[each] for each in wanted]
        )
        for annotation, name in zip(annotations, owners, strict=True)
    ]
    tracks = [track for track in tracks if len(track.records) and any(track.coded.values())]
    # Results of an earlier Mien have fewer feature sets, and then all are held to those.
    tracks = [
        replace(t, records=own)
        for t, own in zip(tracks, alike([t.records for t in tracks]), strict=True)
    ]
    actions = [_action(name, regions[name], name in one_sided, tracks) for name in wanted]
    actions = _learnable(actions, tracks, asked=bool(names))
    kept = [action.name for action in actions]
    return actions, [
        replace(
            track,
            coded={name: track.coded[name] for name in kept if name in track.coded},
        )
        for track in tracks
    ]


def _action(
    name: str, region: str, one_sided: bool, tracks: Sequence[LabelledTrack]
) -> ActionToLearn:
    if not ACTION_NAME.fullmatch(name) or name in signal.measures():
        raise MienError(
            f'{name!r} can\'t name an action. Give it another with --map "{name}=NAME".'
        )
    lengths_s = [e.offset_s - e.onset_s for track in tracks for e in track.examples.get(name, ())]
    if name in _FIXED_KINDS:
        transient = ACTIONS[name].kind == "transient"
        if not transient and lengths_s and not np.median(lengths_s):
            raise MienError(f"{name} lasts a while, so its events need a start and an end.")
    else:
        transient = bool(lengths_s) and float(np.median(lengths_s)) < LONGEST_TRANSIENT_S
    return ActionToLearn(name, region, transient, one_sided)


def _learnable(
    actions: list[ActionToLearn], tracks: Sequence[LabelledTrack], *, asked: bool
) -> list[ActionToLearn]:
    """Unless actions were asked for by name, one with too few examples doesn't stop the others."""
    if len(actions) > MOST_ACTIONS:
        raise MienError(f"There are {len(actions)} actions, and the limit is {MOST_ACTIONS}.")
    lacks = {action: _lack(action, tracks) for action in actions}
    if asked or all(lacks.values()):
        return actions
    for lack in filter(None, lacks.values()):
        _log.warning("Left out: %s.", lack)
    return [action for action in actions if not lacks[action]]


def _require(
    actions: Sequence[ActionToLearn], tracks: Sequence[LabelledTrack], preface: str = ""
) -> None:
    if lacks := [lack for action in actions if (lack := _lack(action, tracks))]:
        raise MienError(f"{preface or 'Too little to learn from: '}{'; '.join(lacks)}.")


def _lack(action: ActionToLearn, tracks: Sequence[LabelledTrack]) -> str | None:
    """Only what was coded while the face could be seen counts."""
    counts: Counter[str] = Counter()
    absent_s: dict[str, float] = defaultdict(float)
    for track in tracks:
        times_s = track.records["time_s"]
        seen = FeatureSelection(action.region, action.one_sided).reasons(track.records) == 0
        middles_s = np.sort([example.middle_s for example in track.examples.get(action.name, ())])
        counts[track.participant] += int(within(middles_s, seen_spans(times_s, seen)).sum())
        absent = seen & (
            track.labels(action.name, clearance_s=CLEARANCE_S[action.transient]) == ABSENT
        )
        absent_s[track.participant] += spans.total_s(seen_spans(times_s, absent))
    if counts.total() < LEAST_EXAMPLES or len(+counts) < LEAST_PEOPLE:
        return (
            f"{action.name} has {counts.total()} events of {len(+counts)} people with the face in "
            f"view, and needs {LEAST_EXAMPLES} of {LEAST_PEOPLE}"
        )
    total_s, people = sum(absent_s.values()), np.count_nonzero(list(absent_s.values()))
    if total_s < LEAST_ABSENT_S or people < LEAST_PEOPLE:
        return (
            f"{action.name} needs {LEAST_ABSENT_S:g} s of coded time without it, from "
            f"{LEAST_PEOPLE} people, and has {total_s:.1f} s from {people}"
        )
    return None
