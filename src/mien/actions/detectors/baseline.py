"""Find what a person's face looks like at rest.

A median would erase an action that is held, and a classifier alone would take someone's resting
lines for an action. So rest is the state that is both common and unlike any action.
"""

from typing import NamedTuple

import numpy as np

from mien.actions.filters import evenly, window_mean

SMOOTHING_S = 0.12  # each side
MOST_SAMPLES = 1500
CANDIDATES = 100
LIKENESS = 0.3  # frames whose margins are about this near each other show one state
# A state that looks one margin more like an action must be e⁶ (400) times as common to be rest.
AVERSION = 6.0
_SHARPNESS = 3.0
# States whose log merits are about this near are averaged, so that noise can't tip the choice.
_TIE = 0.1
_STAND_IN_WEIGHT = 1e-3  # of other frames, for a value that the resting ones lack


class Rest(NamedTuple):
    """One action's margins in a person's resting face.

    A rest that the user `named` shows no action, however it looks.
    """

    change: float
    still: float
    view_deg: np.ndarray  # the head's yaw and pitch
    asymmetry: float = 0.0
    named: bool = False


def find_rest(
    times_s: np.ndarray,
    views_deg: np.ndarray,
    still: np.ndarray,
    change: np.ndarray,
    asymmetry: np.ndarray | None = None,
    tilt: float = 0.0,
) -> Rest:
    """From (frames, classifiers) margins: the action's own, and then its rivals'.

    `asymmetry` is the action's own, and NaN where the sides can't be compared. A state whose
    `change` margin is one higher must be e^`tilt` times as common, however it looks.
    """
    sample = evenly(len(still), MOST_SAMPLES)
    still = window_mean(times_s, still, SMOOTHING_S, SMOOTHING_S)[sample]
    change = window_mean(times_s, change, SMOOTHING_S, SMOOTHING_S)[sample]
    candidates = change[evenly(len(change), CANDIDATES)]
    distances = sum(
        (own[:, None] - every) ** 2 for own, every in zip(candidates.T, change.T, strict=True)
    )
    alike = np.exp(np.float32(-0.5 / LIKENESS**2) * np.asarray(distances, np.float32))
    support = alike.sum(1)
    looks = alike @ still / support[:, None]
    shown = np.logaddexp(0, _SHARPNESS * looks) / _SHARPNESS
    # The tilt favours an opposite action too, such as a frown, so rivals count more against that.
    action = shown[:, 0] + (1 + tilt) * shown[:, 1:].sum(1)
    merits = np.log(support) - AVERSION * action - tilt * (alike @ change[:, 0]) / support
    # A common state has many candidates, and its merit already counts how common it is.
    shares = np.exp((merits - merits.max()) / _TIE) / support
    shares /= shares.sum()
    weights, likeness = shares / support @ alike, shares @ alike
    uneven = 0.0
    if asymmetry is not None and (known := ~np.isnan(asymmetry[sample])).any():
        uneven = np.average(asymmetry[sample][known], weights=likeness[known] + _STAND_IN_WEIGHT)
    level, look = float(weights @ change[:, 0]), float(shares @ looks[:, 0])
    return Rest(level, look, weights @ views_deg[sample], float(uneven))


def named_rest(
    views_deg: np.ndarray, still: np.ndarray, change: np.ndarray, asymmetry: np.ndarray
) -> Rest:
    """From one action's margins in frames that the user says are at rest."""
    known = asymmetry[~np.isnan(asymmetry)]
    uneven = float(np.median(known)) if len(known) else 0.0
    level, look = float(np.median(change)), float(np.median(still))
    return Rest(level, look, np.median(views_deg, axis=0), uneven, named=True)
