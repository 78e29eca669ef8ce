"""How far a face is, in each frame, from its owner's plainest look, and how its sides differ.

Events need a resting face, which is found by choosing among a person's common states. A slightly
different picture can tip that choice, so these measures start from a low percentile instead.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mien.actions.detectors.baseline import Rest
    from mien.actions.detectors.sustained import SustainedDetector
    from mien.actions.model import Model

# Speech and closed eyes move these all the time, and brow_raise repeats its two parts.
NOT_EXPRESSIONS = ("blink", "wink", "eyes_closed", "lips_part", "jaw_drop", "brow_raise")
# An action is taken to be absent for at least this percentage of the time.
_PLAIN_PERCENTILE = 20
# Noise would count as expression, so margins are averaged over this long on each side.
_SMOOTHING_S = 0.15


def expressivity(
    trace: np.ndarray, model: "Model", rests: Mapping[str, "Rest"]
) -> dict[str, np.ndarray]:
    """The column `expressivity`, if the model has actions that are expressions, and the columns
    `side_difference` and `side_sum`, if some of those have sides.

    Each is NaN unless all of its actions can be seen, or a covered part would change what is
    averaged. Of the `rests`, only those that the user named are used.
    """
    from mien.actions.detectors.baseline import Rest
    from mien.actions.detectors.sustained import above_rest
    from mien.actions.filters import window_mean

    detectors = {
        action: detector
        for action, detector in model.sustained.items()
        if action in model.actions and action not in NOT_EXPRESSIONS
    }
    if not detectors:
        return {}
    columns = [model.classifiers.index(detector.classifier) for detector in detectors.values()]
    seen = ~trace["reason"][:, columns].any(axis=1)
    values = np.where(seen, 0, np.nan).astype(np.float32)
    if seen.any():
        times_s, views_deg = trace["time_s"][seen], trace["view_deg"][seen]
        changes = window_mean(times_s, trace["change"][seen][:, columns], *[_SMOOTHING_S] * 2)
        usual_view_deg = np.median(views_deg, axis=0)
        for (action, detector), change in zip(detectors.items(), changes.T, strict=True):
            plainest = Rest(float(np.percentile(change, _PLAIN_PERCENTILE)), 0.0, usual_view_deg)
            rest = rests[action] if rests[action].named else plainest
            levels = above_rest(times_s, views_deg, change, rest, detector.turn_discount)
            values[seen] += np.maximum(levels, 0) / detector.typical / len(detectors)
    sided = {a: own for a, own in detectors.items() if own.classifier.asymmetry is not None}
    return {"expressivity": values} | (_sides(trace, model, sided, rests) if sided else {})


def _sides(
    trace: np.ndarray,
    model: "Model",
    detectors: Mapping[str, "SustainedDetector"],
    rests: Mapping[str, "Rest"],
) -> dict[str, np.ndarray]:
    """The sides' lasting difference is taken out: its mean in each action's plainer half."""
    from mien.actions.filters import window_mean

    columns = [model.classifiers.index(detector.classifier) for detector in detectors.values()]
    seen = ((trace["reason"] == 0) & np.isfinite(trace["asymmetry"]))[:, columns].all(axis=1)
    difference, total = np.tile(np.where(seen, 0, np.nan).astype(np.float32), (2, 1))
    for (action, detector), column in zip(detectors.items(), columns, strict=True):
        if not seen.any():
            break
        margins = np.column_stack([trace[name][seen, column] for name in ("change", "asymmetry")])
        change, gap = window_mean(trace["time_s"][seen], margins, *[_SMOOTHING_S] * 2).T
        if (rest := rests[action]).named:
            change, gap = change - rest.change, gap - rest.asymmetry
        else:
            gap -= gap[change <= np.median(change)].mean()
            change -= np.percentile(change, _PLAIN_PERCENTILE)
        left, right = np.maximum([change + gap / 2, change - gap / 2], 0) / detector.typical
        difference[seen] += abs(left - right)
        total[seen] += left + right
    return {"side_difference": difference, "side_sum": total}
