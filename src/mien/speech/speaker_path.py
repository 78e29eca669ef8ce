"""The likeliest sequence of speakers: a hidden Markov model over each person's evidence."""

from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np

from mien.kernels import kernel
from mien.results.series import runs
from mien.speech import timbre
from mien.speech.listening import SHORTEST_PAUSE_S, bridged
from mien.speech.voice_activity import STEP_S

# What a change of speaker costs, in the units of evidence: within speech, and over a silence.
_CHANGE_COST, _CHANGE_COST_IN_PAUSE, _PAUSE_S = 30.0, 12.0, 0.15
# A `voice_change` of the first size halves that cost, and so do lips' `onsets` of the second.
_NEW_VOICE, _PLAIN_ONSET = 3.5, 1.7
# Beside a peak of `voice_change` it is up to this many times as high, from this far under the peak.
_OFF_PEAK_COST, _OFF_PEAK = 2.2, 0.5
# A voice from off screen is rarer than a speaker in view, so it costs this much more to begin.
_OFF_SCREEN_COST = 16.0
# No change is cheaper than this.
_LEAST_COST = 2.0
# No evidence outweighs this, which is that of someone who isn't there.
_ABSENT = -100.0
# Speakers are decoded this many steps at a time, among those who are in view then.
_PIECE = 16384


def change_costs(voice: np.ndarray, voice_change: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    """What a change of speaker costs at each step.

    It is less after a silence, at a new voice, and where someone's lips start or stop.
    """
    at, costs = np.flatnonzero(voice), np.zeros(len(voice))
    silences_s = (np.diff(at, prepend=at[:1]) - 1) * STEP_S
    costs[at] = np.where(silences_s >= _PAUSE_S, _CHANGE_COST_IN_PAUSE, _CHANGE_COST)
    costs[at[silences_s >= SHORTEST_PAUSE_S]] /= 2
    off_peak = np.minimum(timbre.below_peak(voice_change[at]) / _OFF_PEAK, 1)
    costs[at] *= 1 + (_OFF_PEAK_COST - 1) * off_peak
    costs /= 1 + (voice_change.astype(float) / _NEW_VOICE) ** 4
    return costs / (1 + (onsets / _PLAIN_ONSET) ** 4) + _LEAST_COST


def decode(
    voice: np.ndarray,
    costs: np.ndarray,
    rows: Mapping[str, slice],
    evidence: Mapping[str, np.ndarray],
    with_channel: Collection[str] = (),
) -> dict[str, np.ndarray]:
    """One speaker at a time, except among people `with_channel`."""
    speaking = {person: np.zeros(len(own), bool) for person, own in evidence.items()}
    voiced_rows = np.flatnonzero(voice)
    for first in range(0, len(voiced_rows), _PIECE):
        at = voiced_rows[first : first + _PIECE]
        here = [p for p, own in rows.items() if own.start <= at[-1] and own.stop > at[0]]
        inside = [(at >= rows[p].start) & (at < rows[p].stop) for p in here]
        ratios = np.full((len(at), len(here)), _ABSENT)
        for column, person in enumerate(here):
            ratios[inside[column], column] = evidence[person][
                at[inside[column]] - rows[person].start
            ]
        states = _states([person in with_channel for person in here])
        path = states[_viterbi(ratios @ states.T, costs[at], _OFF_SCREEN_COST)] > 0
        for column, person in enumerate(here):
            speaking[person][at[path[:, column] & inside[column]] - rows[person].start] = True
    return speaking


def _states(can_overlap: list[bool]) -> np.ndarray:
    """A row of ones and zeros for nobody, for each person, and for each pair that can overlap."""
    singles = np.eye(len(can_overlap))
    pairs = combinations(singles[can_overlap], 2)
    return np.array([np.zeros(len(singles)), *singles, *(a + b for a, b in pairs)])


@kernel
def _viterbi(scores: np.ndarray, costs: np.ndarray, first_state_cost: float) -> np.ndarray:
    """The best path through (steps, states) `scores`, where any change costs `costs[step]`.

    To enter the first state, or to begin in it, costs `first_state_cost` more.
    """
    steps, states = scores.shape
    totals, came_from = np.zeros(states), np.empty((steps, states), np.int32)
    totals[0] = -first_state_cost
    for step in range(steps):
        best = int(totals.argmax())
        leaving = totals[best] - costs[step]
        for state in range(states):
            changed = leaving - first_state_cost * (state == 0)
            came_from[step, state] = state if totals[state] >= changed else best
            totals[state] = max(totals[state], changed) + scores[step, state]
    path, state = np.empty(steps, np.int64), int(totals.argmax())
    for step in range(steps - 1, -1, -1):
        path[step] = state
        state = came_from[step, state]
    return path


def second_voice(others: np.ndarray, evidence: np.ndarray, cost: float) -> np.ndarray:
    """Within `others`' speech, where a person's lips agree with the sound too, for long enough
    to pay `cost` at each end."""
    second = np.zeros_like(others)
    for start, stop in runs(bridged(others)):
        scores = np.zeros((stop - start + 2, 2))
        scores[1:-1, 1] = evidence[start:stop] * others[start:stop]
        scores[[0, -1], 1] = -3 * cost
        second[start:stop] = _viterbi(scores, np.full(len(scores), cost), 0.0)[1:-1]
    return second & others


def beside_own_speech(own: np.ndarray, evidence: np.ndarray, longest_s: float) -> np.ndarray:
    """Before and after each run of `own`, as far out as the `evidence` adds up to most."""
    beside, reach = np.zeros_like(own), round(longest_s / STEP_S)
    for start, stop in runs(own):
        before, after = evidence[max(start - reach, 0) : start][::-1], evidence[stop : stop + reach]
        back, on = (int(np.cumsum([0, *side]).argmax()) for side in (before, after))
        beside[start - back : stop + on] = True
    return beside & ~own
