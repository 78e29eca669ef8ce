"""Actions that are held, such as a brow raise: an HMM follows the margin's distance from rest."""

from dataclasses import dataclass

import numpy as np

from mien.actions.detectors.baseline import Rest
from mien.actions.detectors.classifier import Classifier
from mien.actions.detectors.hmm import Hmm
from mien.actions.filters import Episode, above, sigmoid, window_mean

STEP_S = 0.05  # the HMM's own clock, whatever the frame rate
SMOOTHING_S = 0.045  # each side
# A shorter pause doesn't part two events, unless events may themselves be about as short.
SHORTEST_PAUSE_S, _PAUSE_PER_EVENT = 0.2, 1.4
# Nor does a dip of up to this long that stays above this share of the threshold. Noise would
# otherwise decide into how many events an action near the threshold falls.
LONGEST_DIP_S, _SHALLOW_DIP = 1.0, 0.65
# `shortest_s` was chosen on whole frames, which round up a length of this share of it.
_ROUNDED = 0.9
# An end moves outward, for up to this long, while the margin keeps falling toward rest.
LONGEST_RAMP_S = 0.25
FOOT = 0.15
FAR_TURN_DEG = 25.0


@dataclass(frozen=True)
class SustainedDetector:
    """The first half of the `hmm`'s states are rest, and the second half the action.

    `bias` is added to the action's log densities, so that they meet those of rest at `threshold`.
    `typical` is the median level of the examples. `ceiling` is the highest `still` margin that is
    usual at rest. A rest above it shows the action already, and adds `gain` times the excess to
    the level. A rest below it is further from the action, and raises the threshold by `lean` times
    the gap. Levels lose up to `turn_discount` of their size as the head turns from where it rests.
    An event's ends reach no lower than `least_foot` of the level it needs. If it `doubts_excess`,
    a resting face's level is 0, or else at least twice the threshold. Near the threshold, a blink
    or noise would start and end events.

    `rivals` score the other actions that a resting face must not show. The detector owns them, so
    its events don't depend on which other actions a model has. `rest_tilt` is `find_rest`'s.
    """

    classifier: Classifier
    hmm: Hmm
    bias: float
    threshold: float
    odds_slope: float
    typical: float
    ceiling: float
    gain: float
    turn_discount: float
    shortest_s: float
    lean: float = 0.0
    least_foot: float = 0.0
    doubts_excess: bool = False
    rest_tilt: float = 0.0
    rivals: tuple[Classifier, ...] = ()

    def levels(
        self, times_s: np.ndarray, views_deg: np.ndarray, change: np.ndarray, rest: Rest
    ) -> np.ndarray:
        """How far the `change` margin is above rest."""
        return above_rest(
            times_s, views_deg, change + self.head_start(rest), rest, self.turn_discount
        )

    def head_start(self, rest: Rest) -> float:
        """How much of the action the resting face shows already."""
        if not self.doubts_excess:
            return self.gain * excess(rest, self.ceiling)
        beyond = excess(rest, shown_at_rest(self.threshold, self.ceiling))
        return 2 * self.threshold + self.gain * beyond if beyond else 0.0

    def handicap(self, rest: Rest) -> float:
        """How much further than the threshold this person's face must move."""
        return self.lean * max(self.ceiling - rest.still, 0.0)

    def decode(
        self,
        times_s: np.ndarray,
        levels: np.ndarray,
        rest: Rest,
        *,
        events: bool = True,
        longest_dip_s: float = LONGEST_DIP_S,
    ) -> tuple[np.ndarray, list[Episode]]:
        """Each frame's probability, and the events, in one unbroken run of `levels`."""
        margins = levels - self.handicap(rest)
        odds = self.odds_slope * (margins / self.threshold - 1)
        # What the absolute score adds is less sure than a change that was seen.
        trust = 1 - 0.5 * min(self.head_start(rest) / self.threshold, 1)
        if not events or margins.max() <= self.threshold:
            return sigmoid(trust * odds), []
        steps_s, observations = observe(times_s, margins, self.threshold)
        active_s = above(steps_s, activity(self.hmm, self.bias, observations), 0.5)
        cores = self._cores(times_s, margins, active_s, longest_dip_s)
        found: list[Episode] = []
        floor = self.least_foot * (self.threshold + self.handicap(rest))
        for number, (first, last) in enumerate(cores):
            before = found[-1].offset + 1 if found else 0
            after = (last + cores[number + 1][0]) // 2 if number + 1 < len(cores) else len(odds) - 1
            apex = first + int(margins[first : last + 1].argmax())
            sure = max(float(sigmoid(odds[first : last + 1]).mean()), 0.5)
            found.append(
                Episode(
                    _foot(times_s, levels, first, apex, before, -1, floor),
                    apex,
                    _foot(times_s, levels, last, apex, after, 1, floor),
                    float(levels[apex]) / self.typical,
                    0.5 + trust * (sure - 0.5),
                )
            )
        return sigmoid(trust * odds), found

    def _cores(
        self, times_s: np.ndarray, margins: np.ndarray, active_s: np.ndarray, longest_dip_s: float
    ) -> list[tuple[int, int]]:
        """The first and last frame of each event, from the (n, 2) times at which the HMM is active.

        Lengths are judged by those times, since a count of frames would depend on the frame rate.
        """
        pause_s = min(SHORTEST_PAUSE_S, _PAUSE_PER_EVENT * self.shortest_s)
        joined: list[list[float]] = []
        for start_s, end_s in active_s.tolist():
            if joined:
                gap_s = np.array([joined[-1][1], start_s])
                dip = margins[slice(*times_s.searchsorted(gap_s))]
                is_shallow = dip.min(initial=np.inf) > _SHALLOW_DIP * self.threshold
                if np.ptp(gap_s) < max(longest_dip_s * is_shallow, pause_s):
                    start_s = joined.pop()[0]
            joined.append([start_s, end_s])
        lasting = (own for own in joined if own[1] - own[0] >= _ROUNDED * self.shortest_s)
        rows = ((times_s.searchsorted(a), times_s.searchsorted(b, "right")) for a, b in lasting)
        return [
            (int(first), int(stop) - 1)
            for first, stop in rows
            if margins[first:stop].max(initial=-np.inf) > self.threshold
        ]


def activity(
    hmm: Hmm, bias: float, observations: np.ndarray, first: np.ndarray | None = None
) -> np.ndarray:
    """The posterior probability of the action at each of the HMM's steps."""
    densities = hmm.log_densities(observations)
    is_action = np.arange(densities.shape[1]) >= densities.shape[1] // 2
    return hmm.infer(densities + bias * is_action, first)[0] @ is_action


def shown_at_rest(threshold: float, ceiling: float) -> float:
    """The `still` margin above which a doubted rest shows the action.

    It lies between the margin at which one picture may show it, and that at which it plainly does.
    """
    return min(max(ceiling + threshold, 0.0), 1.0)


def excess(rest: Rest, ceiling: float) -> float:
    """How much more the person's plainest state looks like the action than others' rest does."""
    return 0.0 if rest.named else max(rest.still - ceiling, 0.0)


def above_rest(
    times_s: np.ndarray, views_deg: np.ndarray, change: np.ndarray, rest: Rest, turn_discount: float
) -> np.ndarray:
    """Smoothed margins less their baseline, which says less of a face that has turned since."""
    turned = np.minimum(((views_deg - rest.view_deg) ** 2).sum(1) / FAR_TURN_DEG**2, 1)
    margins = (change - rest.change) * (1 - turn_discount * turned)
    return window_mean(times_s, margins, SMOOTHING_S, SMOOTHING_S)


def observe(
    times_s: np.ndarray, margins: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The HMM's steps, and what it sees at each: the margin, and its derivative.

    The margin is squashed, so that no Gaussian's far tail decides what an extreme value means.
    """
    steps_s = np.arange(times_s[0], times_s[-1] + STEP_S, STEP_S)
    level = np.tanh(np.interp(steps_s, times_s, margins) / threshold - 1)
    padded = np.concatenate([level[:1], level, level[-1:]])
    return steps_s, np.column_stack([level, (padded[2:] - padded[:-2]) / 2])


def _foot(
    times_s: np.ndarray,
    margins: np.ndarray,
    edge: int,
    apex: int,
    limit: int,
    step: int,
    floor: float,
) -> int:
    """The outermost frame of the ramp that `edge` lies on."""
    outer = edge
    while outer != limit and abs(times_s[outer + step] - times_s[edge]) <= LONGEST_RAMP_S:
        outer += step
    base = max(margins[min(edge, outer) : max(edge, outer) + 1].min(), 0.0)
    foot = max(base + FOOT * (margins[apex] - base), floor)
    while edge != outer and margins[edge + step] > foot:
        edge += step
    return edge
