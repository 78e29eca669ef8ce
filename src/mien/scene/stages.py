"""The steps that Mien adds to the paper's method, each of which can be switched off."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Stages:
    """Which stages run. The defaults are for all videos; the switches are for experiments."""

    reference: bool = True
    """Compare each place with a learnt picture of the empty scene. Every other stage builds on
    this one, so without it the model is the paper's method as printed."""
    posterior: bool = True
    """Where the comparison is in doubt, let the mixture's posterior decide."""
    noise: bool = True
    """Learn how much each place varies, as leaves and water do."""
    texture: bool = True
    """Count a change of texture as evidence, besides brightness and colour."""
    shadows: bool = True
    """Discount a change that leaves the background's pattern visible."""
    light: bool = True
    """Follow changes of light and exposure."""
    camera: bool = True
    """Follow a nudged or shaking camera."""
    cleaning: bool = True
    """Close gaps, fill holes, and drop faint specks."""
    outline: bool = True
    """Decide the mask's edge pixel by pixel."""
    ghosts: bool = True
    """Return to the background what has no outline of its own."""
    things: bool = True
    """Return to the background what was put down a minute ago."""
