"""All that is on record about one lesson. Each part is read when it is first needed.

Two kinds of fact arise outside: a folder or timestamp.txt in submitted/, and a mark or extension in
the gradebook. They are recorded as they are first read, and from then on the record counts.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from ... import own_exercises
from ...grading.in_nbgrader.layout import only_notebook, student_folders
from ...grading.read.folder import Folder
from .books import Books
from .edits import Edits
from .entries import Entry, Remark, read_comments, read_entries
from .facts import BY_HAND, INTERRUPTED, WITHDRAWN, Decision, Grant, HandIn, Mark, Standing, Status
from .marks import noticed_grant, noticed_mark
from .owners import Owners
from .stamps import read_stamp, with_stamp
from .store import TERM, Fact, Table


class Ledger:
    def __init__(self, books: Books, lesson: str):
        self.books, self.store, self.lesson = books, books.store, lesson
        self.notebook = only_notebook(books.gradebook, lesson)
        due = self.notebook.assignment.duedate
        self.due: datetime | None = due and due.replace(tzinfo=UTC)
        self.policy, self.lms = books.policy(lesson), books.lms(lesson)
        cells = [*self.notebook.grade_cells, *self.notebook.task_cells]
        self.worth: dict[str, float] = {cell.name: cell.max_score for cell in cells}
        self.max_score = sum(self.worth.values())
        self.problems = self.store.problems.of(lesson)
        self._digests: dict[str, str] = {}

    def remember(self, table: Table[Fact], changes: Mapping[str, Fact | None]) -> None:
        if self.books.may_write:
            table.put(self.lesson, changes)

    @cached_property
    def folders(self) -> dict[str, Path]:
        return student_folders(self.books.course.directory, "submitted", self.lesson, everyone=True)

    def folder(self, work: str) -> Path:
        return self.books.course.folder("submitted", work, self.lesson)

    def folder_digest(self, work: str) -> str | None:
        """None if the folder has been moved away."""
        if work in self.folders and work not in self._digests:
            try:
                self._digests[work] = Folder.scan(self.folders[work]).digest()
            except OSError:
                self._digests[work] = ""
        return self._digests.get(work)

    @cached_property
    def history(self) -> dict[str, list[HandIn]]:
        """Each work's hand-ins, the latest last."""
        history: dict[str, list[HandIn]] = defaultdict(list)
        for hand_in in self.store.hand_ins.of(self.lesson).values():
            history[hand_in.work].append(hand_in)
        noticed = {}
        for work in (w for w in self.folders if self.problems.get(w) != INTERRUPTED):
            if new := self._noticed(work, history[work][-1] if history[work] else None):
                _append(history, new)
                noticed[new.key] = new
        self.remember(self.store.hand_ins, noticed)
        return dict(history)

    def _noticed(self, work: str, last: HandIn | None) -> HandIn | None:
        folder = self.folders[work]
        stamp = read_stamp(folder)
        if last and last.source != WITHDRAWN:
            if stamp in ("", last.stamp):
                return None
            # In an imported folder a new time is an instructor's mend, unless the exchange made it.
            is_anew = last.source == BY_HAND or (folder / "submission_secret.txt").exists()
            if not is_anew or self.folder_digest(work) == last.digest:
                return with_stamp(last, stamp, self.lms.zone)
        new = HandIn(work, last.attempt + 1 if last else 1, self.folder_digest(work) or "", BY_HAND)
        return with_stamp(new, stamp, self.lms.zone)

    @cached_property
    def hand_ins(self) -> dict[str, HandIn]:
        return {work: h[-1] for work, h in self.history.items() if h[-1].source != WITHDRAWN}

    def add_hand_ins(self, hand_ins: Iterable[HandIn]) -> None:
        """Each is a work's next attempt, or its latest one with something more known."""
        changes = {hand_in.key: hand_in for hand_in in hand_ins}
        for new in changes.values():
            _append(self.history, new)
        self.remember(self.store.hand_ins, changes)
        vars(self).pop("hand_ins", None)

    @cached_property
    def statuses(self) -> dict[str, Status]:
        """A grade is due again for as long as one of the course's own exercises differs."""
        statuses, root = self.store.statuses.of(self.lesson), self.books.course.root
        files = {pair for status in statuses.values() for pair in status.exercise_files.items()}
        changed = {pair for pair in files if own_exercises.has_changed(root, *pair)}
        return {
            work: replace(status, state="pending")
            if changed & status.exercise_files.items()
            else status
            for work, status in statuses.items()
        }

    @cached_property
    def standings(self) -> dict[str, Standing]:
        return self.store.standings.of(self.lesson)

    @cached_property
    def sent(self) -> dict[str, list[str]]:
        return {student: sent.cells for student, sent in self.store.sent.of(self.lesson).items()}

    @cached_property
    def owners(self) -> Owners:
        enrolled = self.books.students()
        # `nbgrader db student remove` ends a work whose folder has gone too.
        works = {*self.hand_ins, *self.problems} & {*enrolled, *self.folders}
        return Owners(
            enrolled,
            self.store.seats.of(self.lesson),
            works,
            set(self.store.stand_ins.of(TERM)),
            [decision for decision in self.all_decisions if not decision.undone],
        )

    @cached_property
    def all_decisions(self) -> list[Decision]:
        return list(self.store.decisions.of(self.lesson).values())

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return read_entries(self.books.gradebook, self.notebook)

    @cached_property
    def marks(self) -> dict[str, Mark]:
        marks = self.store.marks.of(self.lesson)
        self._notice_marks(marks, self.entries)
        return marks

    @cached_property
    def comments(self) -> dict[str, dict[str, Remark]]:
        return read_comments(self.books.gradebook, self.notebook)

    @cached_property
    def edits(self) -> Edits:
        return Edits(self.store.edits.of(self.lesson).values())

    def reread(self, work: str) -> None:
        """Someone may be marking in Formgrader while a run grades."""
        entry = read_entries(self.books.gradebook, self.notebook, work)
        self.entries.update(entry)
        self._notice_marks(self.marks, entry)

    def _notice_marks(self, marks: dict[str, Mark], entries: Mapping[str, Entry]) -> None:
        changes = {}
        for work, entry in entries.items():
            status = self.statuses.get(work) or Status()
            for cell, score in entry.scores.items():
                old = marks.pop(key := f"{work}/{cell}", None)
                if new := noticed_mark(old, score, self.worth[cell], status, cell):
                    marks[key] = new
                if new != old:
                    changes[key] = new
        self.remember(self.store.marks, changes)

    @cached_property
    def grants(self) -> dict[str, Grant]:
        old = self.store.grants.of(self.lesson)
        new = {work: noticed_grant(old.get(work), entry) for work, entry in self.entries.items()}
        self.remember(self.store.grants, {w: g for w, g in new.items() if g != old.get(w)})
        return {work: grant for work, grant in new.items() if grant}

    def forget_gradebook(self) -> None:
        for name in ("entries", "comments", "marks", "grants"):
            vars(self).pop(name, None)

    def set_status(self, work: str, status: Status) -> None:
        self.statuses[work] = status
        self.remember(self.store.statuses, {work: status})

    def expire(self, totals: Mapping[str, float | None]) -> int:
        """Mark every grade as due to be worked out again. Returns how many."""
        expired = {
            work: replace(status, state="pending", total_before=totals.get(work))
            for work, status in self.statuses.items()
            if status.state != "pending"
        }
        self.statuses.update(expired)
        self.remember(self.store.statuses, expired)
        return len(self.statuses)


def _append(history: dict[str, list[HandIn]], new: HandIn) -> None:
    history[new.work] = [*(h for h in history.get(new.work, []) if h.attempt != new.attempt), new]
