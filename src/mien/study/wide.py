"""The wide table's values: a row for each participant, recording and episode."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from mien.measures.columns import RATE_WHILE, SYNCHRONIES, described
from mien.results import schema
from mien.results.events import PRESENT

Row = dict[str, Any]

MEMBER = " member"
"""The key of a row's person as their recording's summary names them. No title begins so."""

# This table has no observable time beside its rates. So a rate is left out if it rests on less than
# this, or on less than half of a shorter episode: no blink in a few frames is not 0 a minute.
_LEAST_OBSERVED_S = 3.0
_DIRECTED = tuple(name + suffix for name in SYNCHRONIES for suffix in ("_lag_s", "_lead"))


def wide_title(action: str, suffix: str) -> str:
    """A name that R and formula strings take as it is."""
    return re.sub(r"^(?=[\d_])", "x", re.sub(r"\W+", "_", action)) + suffix


def action_in(measure: str) -> tuple[str, str]:
    """`blink_rate_speaking` is `blink` and `_rate_speaking`. Other measures have no action."""
    action, _, state = measure.rpartition("_rate_")
    return (action, f"_rate_{state}") if action and state in RATE_WHILE else ("", measure)


class WideTable:
    """Made from the long tables' rows."""

    def __init__(self, labels: Iterable[Row], taken: Collection[str]) -> None:
        self._rows = {(row["recording"], row[MEMBER], row["episode"]): row for row in labels}
        self._columns: dict[tuple[str, str], schema.Column] = {}
        self._taken = set(taken)

    @property
    def rows(self) -> list[Row]:
        return list(self._rows.values())

    @property
    def columns(self) -> list[schema.Column]:
        return list(self._columns.values())

    @property
    def titles(self) -> dict[str, tuple[str, str]]:
        return {column.name: parts for parts, column in self._columns.items() if parts[0]}

    def add_counts(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if row["action"] == PRESENT:
                self._put(row, "", "present_s", row.get("total_duration_s"), "seconds in view")
            elif row["action"]:
                meaning = "events for each observable minute"
                self._put(row, row["action"], "_rate_per_min", _rate(row), meaning)

    def add_measures(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._put(row, *action_in(row["measure"]), row.get("value"), _meaning(row["measure"]))

    def add_pairs(self, rows: Iterable[Row]) -> None:
        """Only for recordings of two. A lag or lead is positive for whoever leads."""
        sizes = Counter((recording, episode) for recording, _, episode in self._rows)
        for row in rows:
            measure, value = row["measure"], row.get("value")
            for side in "ab" if sizes[row["recording"], row["episode"]] == 2 else "":
                own = row | {MEMBER: row[f"{MEMBER}_{side}"]}
                is_reversed = side == "b" and measure in _DIRECTED and value
                meaning = _meaning(measure).replace("the first", "this participant")
                self._put(own, "", measure, -value if value and is_reversed else value, meaning)
                for level in ("chance", "pseudo_chance") if measure in SYNCHRONIES else ():
                    meaning = f"its {level} in study_pairs.csv"
                    self._put(own, "", f"{measure}_{level}", row.get(level), meaning)

    def _put(self, row: Row, action: str, suffix: str, value: float | None, meaning: str) -> None:
        if (action, suffix) not in self._columns:
            title = wide_title(action, suffix)
            while title in self._taken:
                title += "_"
            self._taken.add(title)
            self._columns[action, suffix] = schema.number(title, meaning)
        key = row["recording"], row[MEMBER], row["episode"]
        self._rows[key][self._columns[action, suffix].name] = value


def _rate(row: Row) -> float | None:
    least_s = min(_LEAST_OBSERVED_S, (row["episode_s"] or 0) / 2)
    return row.get("rate_per_min") if row.get("observable_s", 0) >= least_s else None


def _meaning(measure: str) -> str:
    unit, meaning = described(measure)
    return f"{meaning}, in {unit}"
