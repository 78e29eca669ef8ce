"""One coder at work on a result: how their steps are checked, saved, undone and redone."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from mien.errors import MienError
from mien.results.edits import wording
from mien.results.edits.changes import Change, Edit, checked_name
from mien.results.edits.codings import MACHINE
from mien.results.edits.log import upgrade_log, write_log
from mien.results.edits.logins import is_login, login_signature
from mien.results.edits.pointing import Pointer
from mien.results.events import Event
from mien.results.result import Result
from mien.results.storage.folder import edit_lock
from mien.results.storage.writer import refresh

_log = logging.getLogger(__name__)


@dataclass
class Draft:
    """An edit that is being put together."""

    at: Pointer
    changes: list[Change] = field(default_factory=list)
    said: str = ""
    placed: Event | None = None
    """An event that is added or moved, and `touched` are the others that it meets."""
    touched: list[Event] = field(default_factory=list)
    tells_counts: bool = True


class Session:
    """The coding of the coder `by` in the result in `folder`.

    `result` is the result as that coder has it, and `tables` is the result as its files have it.
    They are the same if this coding is the one that feeds the tables. With `blind`, the coding
    starts with no events. `on_saved` gets the result after each step.
    """

    def __init__(
        self,
        folder: str | Path,
        by: str | None = None,
        on_saved: Callable[[Result], None] | None = None,
        *,
        blind: bool = False,
        write_tables: bool = True,
    ) -> None:
        """Without `write_tables`, a step saves only the log, and the caller refreshes the rest."""
        self.tables = Result(folder)
        self._on_saved, self._write_tables, self._wants_blind = on_saved, write_tables, blind
        self._by = None if by is None else _coder_name(by)
        self._view: Result | None = None
        self._has_warned = not write_tables
        if self.tables.edits and not self.tables.edits[0].coded_s:
            with edit_lock(self.tables.folder):
                upgrade_log(self.tables.folder, self.tables.run)
                self.reload()
        if blind and self.tables.codings.coders.get(self.coder) is False:
            raise MienError(
                f"{self.by} has corrected the machine's events in {self.tables.folder}, so that "
                "coding is not blind. Code blind under another name."
            )

    @property
    def by(self) -> str:
        """Who signs. With no name given, `reviewer` stands for your login, which stays private."""
        signatures = self._signatures
        if self._by and (self._by in signatures or not is_login(self._by)):
            return self._by
        signature = login_signature(self.tables.folder, signatures)
        # An older log may have had the login, and now has this in its place.
        return self._by if self._by and signature not in signatures else signature

    @by.setter
    def by(self, name: str) -> None:
        self._by, self._view = _coder_name(name), None

    @property
    def coder(self) -> str:
        return self.tables.codings.coder_of(self.by)

    @property
    def blind(self) -> bool:
        """A coding that was begun blind stays so."""
        return self.tables.codings.coders.get(self.coder, self._wants_blind)

    @property
    def result(self) -> Result:
        if self._view is None:
            self._view = self.tables.coded_by(self.coder, blind=self.blind)
        return self._view

    @property
    def history(self) -> list[Edit]:
        """This coder's edits, standing or undone, oldest first."""
        coder = self.coder
        return [edit for edit in self.tables.edits if edit.coder == coder and not edit.is_history]

    @property
    def next_undo(self) -> Edit | None:
        coder = self.coder
        return next((e for e in reversed(self.tables.codings.standing) if e.coder == coder), None)

    @property
    def next_redo(self) -> Edit | None:
        """The edit that was undone last, unless a new one has been made since."""
        coder, redone = self.coder, set()
        for edit in (edit for edit in reversed(self.tables.edits) if edit.coder == coder):
            change = edit.changes[0]
            if change.kind == "redo":
                redone.add(change.edit)
            elif change.kind != "undo":
                break
            elif change.edit > 0 and change.edit not in redone:
                return self.tables.edits[change.edit - 1]
        return None

    def as_coder(self, name: str, *, blind: bool = False) -> Self:
        """An editor for the coding of `name`, which starts with no events if it is `blind`."""
        return type(self)(self.tables.folder, name, self._on_saved, blind=blind)

    def undo(self, edit: Edit | int | None = None) -> None:
        """Take back one of your own edits, given by its number. Default: the last."""
        with self._step() as draft:
            found = self._own(edit, self.next_undo, "undo")
            if found not in self.tables.codings.standing:
                raise MienError(f"Edit {found.number} is undone already.")
            draft.changes.append(Change("undo", edit=found.number))
            draft.said = f"Undid edit {found.number} ({title_of(found)})"

    def redo(self, edit: Edit | int | None = None) -> None:
        """Put an undone edit back in its place. Default: the one that was undone last."""
        with self._step() as draft:
            found = self._own(edit, self.next_redo, "redo")
            if found in self.tables.codings.standing:
                raise MienError(f"Edit {found.number} is not undone.")
            if found.is_about_events and found.blind != self.blind:
                raise MienError("A blind coding and corrections of the machine's can't be mixed.")
            draft.changes.append(Change("redo", edit=found.number))
            draft.said = f"Redid edit {found.number} ({title_of(found)})"

    def reload(self) -> None:
        """Take up what another run or editor has changed. Hold the edit lock."""
        if not self.tables.is_current():
            self.tables, self._view = self.tables.reopened(), None

    @property
    def _signatures(self) -> set[str]:
        return set(self.tables.codings.signatures)

    def _own(self, given: Edit | int | None, default: Edit | None, verb: str) -> Edit:
        if given is None:
            if default is None:
                raise MienError(f"There is nothing to {verb}.")
            return default
        number, log = given.number if isinstance(given, Edit) else given, self.tables.edits
        if number not in range(1, len(log) + 1) or (edit := log[int(number) - 1]).is_history:
            raise MienError(f"There is no edit {number!r} to {verb}.")
        if edit.coder != self.coder:
            raise MienError(f"Edit {number} is {edit.by}'s, and only they can {verb} it.")
        return edit

    @contextmanager
    def _step(self) -> Iterator[Draft]:
        """Collect one step's changes against the folder as it is now, then check and save them."""
        folder = self.tables.folder
        with edit_lock(folder):
            self.reload()
            yield (draft := Draft(Pointer(self.result)))
            if not draft.changes:
                raise MienError("There is nobody and no action that this step is about.")
            edit, tables, view = self._checked(draft)
            if self._by is None:
                login_signature(folder, self._signatures, keep=True)
            write_log(folder, tables.run, tables.edits)
            tables.note_saved()
            self.tables, self._view = tables, view
            view.note_saved()
            if self._write_tables:
                try:
                    refresh(tables)
                except OSError as error:
                    _log.warning("The edit is saved, but the tables lack it for now: %s", error)
            if self._on_saved:
                self._on_saved(tables)
        if edit.is_about_events and not (view.is_blind or self._has_warned):
            self._warn_if_not_in_tables()

    def _checked(self, draft: Draft) -> tuple[Edit, Result, Result]:
        """The edit with what it changed, and the tables and this coding after it."""
        before, log, run = self.result, self.tables.edits, self.tables.run
        now = datetime.now(UTC).isoformat(timespec="seconds")
        coded_s = run["start_s"], run["end_s"]
        edit = Edit(
            len(log) + 1, self.by, now, tuple(draft.changes), self.coder, self.blind, coded_s
        )
        tables = self.tables.with_edits([*log, edit])
        after = tables.coded_by(self.coder, blind=self.blind)
        for unfit in after.unfit_edits:
            if unfit.edit is edit:
                raise MienError(f"Can't {unfit}.")
        concerned = log[edit.changes[0].edit - 1] if edit.is_history else edit
        if not concerned.is_about_events:
            self._refuse_loss_to_others(tables)
        said = [f"{draft.said}."]
        if draft.placed:
            near = [e for old in draft.touched for e in after.corrected.judgements.touching(old)]
            ends = draft.placed.onset_s, draft.placed.offset_s
            said += wording.neighbours(
                draft.touched, [e for e in near if (e.onset_s, e.offset_s) != ends]
            )
        if draft.tells_counts:
            said.append(wording.counts(before.corrected, after.corrected))
        if edit.is_history and concerned.is_about_events and _is_alike(before, after):
            said.append("A later edit decides there, so nothing has changed.")
        if (more := len(after.unfit_edits) - len(before.unfit_edits)) > 0:
            said.append(f"Later changes that no longer fit: {more}.")
        # The states that the replay has kept hold this very edit, so it is not copied.
        vars(edit)["said"] = " ".join(filter(None, said))
        return edit, tables, after

    def _refuse_loss_to_others(self, after: Result) -> None:
        """Refuse a change to tracks that would cost another coder some of their work."""
        for coder in {edit.coder for edit in self.tables.codings.standing} - {self.coder}:
            old, new = (_losses(coder, result) for result in (self.tables, after))
            if new[0] > old[0] or new[1] > old[1]:
                raise MienError(f"That would take away edits by {coder}, which only they can undo.")

    def _warn_if_not_in_tables(self) -> None:
        if self.coder not in (in_tables := self.tables.coders_in_tables):
            self._has_warned = True
            _log.warning(
                "The edits by %s are a coding of their own. The tables follow %s, until "
                "use_for_tables chooses otherwise.",
                self.by,
                " and ".join(in_tables) or "the machine",
            )


def _coder_name(text: str) -> str:
    if (name := checked_name(text)).casefold() == MACHINE:
        raise MienError(f"{MACHINE} stands for Mien's own coding. Choose another name.")
    return name


def title_of(edit: Edit) -> str:
    """The first sentence of what an edit changed."""
    return edit.said.partition(". ")[0].rstrip(".") or str(edit.changes[-1])


def _is_alike(first: Result, second: Result) -> bool:
    a, b = first.corrected.judgements, second.corrected.judgements
    return a.standing == b.standing and a.reviewed == b.reviewed


def _losses(coder: str, result: Result) -> tuple[int, int]:
    """How many of a coder's changes don't fit, and how many are about someone who is dropped."""
    view = result.coded_by(coder)
    own = [c for e in view.codings.standing if e.coder == coder for c in e.changes]
    people = view.corrected.people
    dropped = sum(
        None in people.persons_under(change.who) for change in own if change.kind != "drop"
    )
    return sum(unfit.edit.coder == coder for unfit in view.unfit_edits), dropped
