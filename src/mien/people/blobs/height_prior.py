"""How tall people look at each row of the picture, learnt from the video itself.

Above level ground, a camera sees height grow in a line with the row of the feet. Where that
doesn't hold, as from overhead or in an interview, the fit is poor and nothing relies on it.
"""

import math

import numpy as np

from mien.kernels import inline_kernel

STATURE = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("seconds", "foot", "height", "foot_foot", "foot_height"),  # weighted sums
            *("fill", "aspect", "all_seconds", "fitting_seconds"),
            *("intercept", "slope", "trusted"),
        )
    ]
)

# The line is trusted once bodies have been within this share of it for so many seconds, and for
# this share of all their time.
_TOLERANCE, _LEAST_SECONDS, _LEAST_FITTING = 0.15, 8.0, 0.65
# Only bodies this many times as tall as wide are fitted.
_UPRIGHT = 1.6
# Bodies that move less than this, in heights a second, would teach one spot over and over.
_WALKING = 0.15
# The line stays level until the feet's rows have spread over this share of a height.
_LEAST_SPREAD = 0.1


@inline_kernel
def expected_height(stature: np.ndarray, foot_y: float) -> float:
    """The height of someone whose feet are on this row, or 0 if that isn't known."""
    fit = stature[0]
    return max(fit["intercept"] + fit["slope"] * foot_y, 0.0) * fit["trusted"]


@inline_kernel
def learn_stature(
    stature: np.ndarray, bodies: np.ndarray, rows: int, columns: int, step_s: float
) -> None:
    """Add the bodies that walk alone and wholly in view to a robust line fit."""
    fit = stature[0]
    for body in bodies:
        if not (body.id and body.pixels and body.proven) or body.merged or body.obscured:
            continue
        height, width = body.bottom - body.top, body.right - body.left
        in_view = body.left > 0 and body.top > 0 and body.right < columns and body.bottom < rows
        if not in_view or math.hypot(body.vx, body.vy) < _WALKING * height:
            continue
        error = (fit.intercept + fit.slope * body.bottom) / height - 1 if fit.seconds else 0.0
        fit.all_seconds += step_s
        if height < _UPRIGHT * width:
            continue
        fit.fitting_seconds += step_s * (abs(error) < _TOLERANCE)
        weight = step_s / (1 + fit.trusted * (error / _TOLERANCE) ** 4)
        fit.seconds += weight
        fit.foot += weight * body.bottom
        fit.height += weight * height
        fit.foot_foot += weight * body.bottom**2
        fit.foot_height += weight * body.bottom * height
        fit.fill += weight / fit.seconds * (body.pixels / height**2 - fit.fill)
        fit.aspect += weight / fit.seconds * (width / height - fit.aspect)

        foot, mean = fit.foot / fit.seconds, fit.height / fit.seconds
        spread = fit.foot_foot / fit.seconds - foot**2 + (_LEAST_SPREAD * mean) ** 2
        fit.slope = max(fit.foot_height / fit.seconds - foot * mean, 0.0) / spread
        fit.intercept = mean - fit.slope * foot
    fit.trusted = fit.fitting_seconds > max(_LEAST_SECONDS, _LEAST_FITTING * fit.all_seconds)
