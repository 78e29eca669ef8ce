"""A model: a detector for each action."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from mien.actions import model_file
from mien.actions.catalogue import ACTIONS, Action
from mien.actions.detectors.blinks import BLINK, LID_ACTIONS, WINK
from mien.actions.detectors.classifier import Classifier, ClassifierBank
from mien.actions.detectors.sustained import SustainedDetector
from mien.actions.model_file import Detector
from mien.errors import MienError

SHIPPED_FILE = Path(__file__).with_name("shipped_model.npz")
MOST_ACTIONS = 64
# An action's name goes into column names and other programs' files.
ACTION_NAME = re.compile(r"\w[\w +.-]{0,63}")
ALL, DEFAULT = "all", "default"


@dataclass(frozen=True)
class Model:
    """The detectors of some actions: those that come with Mien, or those that `mien train` made.

    `notes` say, for each action, what it was learned from and which settings were chosen.

    The catalogue describes the `built_in` actions. The others are a user's own, even where they
    share a name with one of Mien's. `hidden` actions are decoded only to tell others from them.
    `pictures` has classifiers for single pictures, where an action has a better one than its own.
    """

    detectors: Mapping[str, Detector]
    notes: Mapping[str, Any] = field(default_factory=dict)
    built_in: frozenset[str] = frozenset()
    pictures: Mapping[str, Classifier] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()

    @cached_property
    def actions(self) -> list[str]:
        """Winks have no detector of their own: they are the falls of one lid that blink's finds."""
        winks = [WINK] if self.finds_winks else []
        return [name for name in [*self.detectors, *winks] if name not in self.hidden]

    @cached_property
    def with_events(self) -> list[str]:
        return list(filter(self.has_events, self.actions))

    def has_events(self, name: str) -> bool:
        return (entry := self.described(name)) is None or entry.events

    @property
    def finds_winks(self) -> bool:
        return WINK in self.built_in and BLINK in self.detectors and WINK not in self.detectors

    @cached_property
    def sustained(self) -> dict[str, SustainedDetector]:
        """The actions that need a rest baseline."""
        return {n: d for n, d in self.detectors.items() if isinstance(d, SustainedDetector)}

    @cached_property
    def classifiers(self) -> list[Classifier]:
        """Each detector's own, in order, and then the other rivals."""
        own = [detector.classifier for detector in self.detectors.values()]
        rivals = (rival for detector in self.sustained.values() for rival in detector.rivals)
        return own + [rival for rival in dict.fromkeys(rivals) if rival not in own]

    @cached_property
    def bank(self) -> ClassifierBank:
        return ClassifierBank(self.classifiers)

    @cached_property
    def feature_sets(self) -> set[str]:
        return {name for each in self.classifiers for name in each.view.feature_sets}

    def described(self, name: str) -> Action | None:
        """The catalogue's entry, unless the action is a user's own."""
        return ACTIONS.get(name) if name in self.built_in else None

    def chosen(self, names: Iterable[str] | None = None) -> "Model":
        """The model for some actions, `all` of them, or by `default` those shown to work."""
        usual = [n for n in self.actions if (entry := self.described(n)) is None or entry.default]
        known = {name.casefold(): [name] for name in self.actions}
        known = {ALL: self.actions, DEFAULT: usual} | known
        wanted: set[str] = set()
        for name in [DEFAULT] if names is None else names:
            if (key := name.casefold()) not in known and (
                key := key.replace(" ", "_")
            ) not in known:
                raise MienError(f"There is no action {name!r}. Choose from {', '.join(known)}.")
            wanted.update(usual if names is None else known[key])
        needed = wanted | set(LID_ACTIONS)  # squints and gaze depend on those too
        detectors = {name: each for name, each in self.detectors.items() if name in needed}
        return replace(
            self, detectors=detectors, hidden=frozenset({*self.detectors, WINK} - wanted)
        )

    def __or__(self, other: "Model") -> "Model":
        """Both models' actions. Where both have one, it is `other`'s."""
        kept = {name: each for name, each in self.pictures.items() if name not in other.detectors}
        return Model(
            {**self.detectors, **other.detectors},
            {**self.notes, **other.notes},
            self.built_in.difference(other.detectors) | other.built_in,
            kept | dict(other.pictures),
        )

    def save(self, path: str | Path) -> None:
        """Write a NumPy .npz archive: arrays, and JSON that says what they are."""
        model_file.write(Path(path), self.detectors, self.notes, self.built_in, self.pictures)

    @staticmethod
    def load(path: str | Path | None = None) -> "Model":
        """Read a file that `save` wrote. With no path, the catalogue's actions."""
        if path is not None:
            return Model(*model_file.read(Path(path)))
        return _catalogued(tuple((name, a.model) for name, a in ACTIONS.items() if a.model))


@cache
def _catalogued(added: tuple[tuple[str, Path], ...]) -> Model:
    model = Model.load(SHIPPED_FILE)
    for name, path in added:
        model |= Model({name: Model.load(path).detectors[name]}, built_in=frozenset([name]))
    return model
