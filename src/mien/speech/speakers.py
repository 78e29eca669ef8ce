"""Gives each voiced step to a person, to two at once, or to nobody in view.

Each person has, in each step, evidence for "this voice is theirs": from their lips, from how like
it is to their voice elsewhere in the recording and, where they have one, from their own channel.
`speaker_path` joins the steps.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mien.results.series import runs
from mien.speech import lip_evidence, lip_sync, speaker_path, timbre
from mien.speech.channels import channel_activity
from mien.speech.lip_evidence import STILL_MM, Lips
from mien.speech.listening import Acoustics, bridged, voiced
from mien.speech.speaker_path import beside_own_speech, second_voice
from mien.speech.voice_activity import STEP_S

# What a unit of the timbre's log-likelihood counts, and the most that it counts in one step. That
# is a quarter of its due, since one person's voice varies more than the model allows.
_TIMBRE_WEIGHT, _MOST_FOR_TIMBRE = 2.0, 1.0
# Voices are learned from the last answer this many times.
_TIMBRE_ROUNDS = 3
# Lips agree less with two voices at once, so a second one is allowed a little in each step. It pays
# to begin and to end. With the larger allowance and smaller cost it is possible, but not shown.
_SECOND_VOICE_ALLOWANCE, _SECOND_VOICE_COST = 0.05, 30.0
_POSSIBLE_ALLOWANCE, _POSSIBLE_COST = 0.45, 8.0
# Where turns meet, an overlap is too short for agreement to show it. So for up to this long it is
# possible wherever the lips move, which they do while their stillness counts less than this.
_LONGEST_OVERLAP_S, _MOVING_ALLOWANCE = 1.5, 0.5
# What a person's own channel counts for or against them in each step.
_CHANNEL_WEIGHT = 5.0
# A channel is one person's if their lips win this share of its time, and nobody else's the second.
_OWNER_SHARE, _RIVAL_SHARE = 0.5, 0.25
# Neither a share nor a rival is judged from less time than this.
_LEAST_JUDGED_S = 1.0
# Nobody's voice is in doubt if someone's lips move for this share of it.
_DOUBTFUL_SHARE = 0.6


@dataclass(frozen=True)
class Speaker:
    """Flags for each of the records in `rows`."""

    rows: slice
    speaking: np.ndarray
    observable: np.ndarray
    doubtful: np.ndarray
    """Their lips moved during a voice, and it can't be told whether it was theirs."""
    delay_s: float
    """How much later their lips move than the sound."""
    channel: int | None = None


def find_speakers(
    acoustics: Acoustics, lips: Mapping[str, Lips]
) -> tuple[dict[str, Speaker], np.ndarray]:
    """Who speaks in each of the records, and flags for the speech that is nobody's in view."""
    records = acoustics.records
    voice, sound = voiced(records["voice"]), records["components"].astype(np.float32)
    active, alone = channel_activity(records["level_db"], voice)
    one_voice = voice & (active.sum(axis=1) < 2)
    rows = {person: own.rows for person, own in lips.items()}
    activity_mm = {person: lip_sync.lip_activity_mm(own.shape_mm) for person, own in lips.items()}
    speakers, agreement, onsets = {}, {}, np.zeros(len(voice))
    for person, own in lips.items():
        seen, moving = np.isfinite(activity_mm[person]), activity_mm[person] > STILL_MM
        counted = one_voice[own.rows] & moving
        agreement[person], delay_s = lip_evidence.agreement(own, sound[own.rows], counted)
        speakers[person] = Speaker(own.rows, seen, seen, seen, delay_s)
        onsets[own.rows] = np.maximum(onsets[own.rows], lip_evidence.onsets(activity_mm[person]))
    costs = speaker_path.change_costs(voice, records["voice_change"], onsets)
    decode = partial(speaker_path.decode, voice, costs, rows)

    # A first answer shows how each person's lips move while they are quiet.
    of_lips = {p: agreement[p] - lip_evidence.stillness(activity_mm[p]) for p in lips}
    speaking = decode(of_lips)
    silent, nobody = ~bridged(voice), _nobodys(voice, rows, speaking)
    for person, own_rows in rows.items():
        quiet = silent[own_rows] | (voice[own_rows] & ~nobody[own_rows] & ~speaking[person])
        of_lips[person] += lip_evidence.unusual_movement(activity_mm[person], quiet)

    # The next ones show what each voice sounds like, and whose each channel is.
    speaking = decode(of_lips)
    for _ in range(_TIMBRE_ROUNDS):
        of_timbre = _timbre_evidence(acoustics, _nobodys(voice, rows, speaking), rows, speaking)
        evidence = {person: of_lips[person] + of_timbre[person] for person in lips}
        speaking = decode(evidence)
    owners = _channel_owners(alone, speakers, speaking)
    for person, channel in owners.items():
        evidence[person] += _CHANNEL_WEIGHT * np.where(active[rows[person], channel], 1, -1)
        everywhere = np.ones(len(evidence[person]), bool)
        speakers[person] = replace(speakers[person], observable=everywhere, channel=channel)

    speaking = decode(evidence, owners)
    speaking = {person: own & speakers[person].observable for person, own in speaking.items()}
    nobody = _nobodys(voice, rows, speaking)
    for person, speaker in speakers.items():
        talks, doubtful = speaking[person], np.zeros_like(speaking[person])
        if speaker.channel is None:
            others = voice[speaker.rows] & ~nobody[speaker.rows] & ~talks & speaker.observable
            still = lip_evidence.stillness_beside_speech(activity_mm[person], talks)
            also = agreement[person] - still
            doubtful = second_voice(others, also + _POSSIBLE_ALLOWANCE, _POSSIBLE_COST)
            overlapping = beside_own_speech(talks, _MOVING_ALLOWANCE - still, _LONGEST_OVERLAP_S)
            doubtful |= overlapping & bridged(others)
            doubtful |= _doubtful(bridged(nobody[speaker.rows]), activity_mm[person] > STILL_MM)
            talks = talks | second_voice(others, also + _SECOND_VOICE_ALLOWANCE, _SECOND_VOICE_COST)
        talks = _with_short_pauses(talks, voice[speaker.rows])
        speakers[person] = replace(speaker, speaking=talks, doubtful=doubtful & ~talks)
    return speakers, _with_short_pauses(nobody, voice)


def _timbre_evidence(
    acoustics: Acoustics,
    nobody: np.ndarray,
    rows: Mapping[str, slice],
    speaking: Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """What it counts for each person that a voice is more like theirs than like nobody's.

    Nobody's voice is the one that was heard from off screen elsewhere, or a new one.
    """
    segments, timbres = acoustics.records["segment"], acoustics.timbres
    off_screen = np.maximum(
        timbre.log_likelihoods(segments, timbres, nobody),
        timbre.log_likelihoods(segments, timbres, np.zeros_like(nobody)),
    )
    likelihoods = {
        person: timbre.log_likelihoods(segments[own], timbres, speaking[person])
        for person, own in rows.items()
    }
    best = off_screen.copy()
    for person, own in rows.items():
        best[own] = np.maximum(best[own], likelihoods[person])

    def shortfall(of: np.ndarray, own: slice) -> np.ndarray:
        return np.minimum(_TIMBRE_WEIGHT * (best[own] - of), _MOST_FOR_TIMBRE)

    return {
        person: shortfall(off_screen[own], own) - shortfall(likelihoods[person], own)
        for person, own in rows.items()
    }


def _nobodys(
    voice: np.ndarray, rows: Mapping[str, slice], speaking: Mapping[str, np.ndarray]
) -> np.ndarray:
    nobody = voice.copy()
    for person, own_rows in rows.items():
        nobody[own_rows] &= ~speaking[person]
    return nobody


def _channel_owners(
    alone: np.ndarray, speakers: Mapping[str, Speaker], speaking: Mapping[str, np.ndarray]
) -> dict[str, int]:
    """The channel of each person who has one to themselves while they are about.

    Someone else may have it before or after, as may the same person under another number.
    """
    wins: dict[str, list[int]] = {}
    for channel in np.flatnonzero(alone.any(axis=0)).tolist():
        shares = {}
        for person, speaker in speakers.items():
            judged = alone[speaker.rows, channel] & speaker.observable
            if judged.sum() * STEP_S >= _LEAST_JUDGED_S:
                shares[person] = speaking[person][judged].mean()
        claims = [person for person, share in shares.items() if share >= _RIVAL_SHARE]
        for person in claims:
            rivals = sum(
                _meet(speakers[person].rows, speakers[p].rows) for p in claims if p != person
            )
            if not rivals and shares[person] >= _OWNER_SHARE:
                wins.setdefault(person, []).append(channel)
    return {person: channels[0] for person, channels in wins.items() if len(channels) == 1}


def _meet(first: slice, second: slice) -> bool:
    return (
        min(first.stop, second.stop) - max(first.start, second.start)
    ) * STEP_S >= _LEAST_JUDGED_S


def _with_short_pauses(own: np.ndarray, voice: np.ndarray) -> np.ndarray:
    """Add the short gaps in someone's speech in which no other voice is heard."""
    joined = bridged(own)
    for start, stop in runs(joined & ~own):
        joined[start:stop] = not voice[start:stop].any()
    return joined


def _doubtful(nobody: np.ndarray, moving: np.ndarray) -> np.ndarray:
    doubtful = np.zeros_like(nobody)
    for start, stop in runs(nobody):
        doubtful[start:stop] = moving[start:stop].mean() >= _DOUBTFUL_SHARE
    return doubtful
