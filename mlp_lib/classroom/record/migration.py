"""From format version 1, in one transaction, after copying the store and the gradebook."""

import contextlib
import json
import sqlite3
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from nbgrader.api import Gradebook, Notebook, Student

from ...grading.read.folder import Folder
from ..course import Course
from ..lms import canvas, moodle
from ..lms.sheet import is_participant_key
from . import facts
from .answers import answer_digests
from .entries import Entry, read_entries
from .stamps import read_stamp, with_stamp
from .store import TERM, VERSION, Store

OLD_TABLES = ("status", "arrival", "alias", "policy", "extension", "hold")
COPY_SUFFIX = ".format-1"


def bring_up_to_date(store: Store, course: Course, gradebook: Gradebook) -> None:
    if store.version == VERSION:
        return
    with store.transaction():
        version = store.version  # another run may have got here first
        if version == 1:
            _keep_copy(store.path)
            if gradebook.engine.url.get_backend_name() == "sqlite":
                _keep_copy(Path(gradebook.engine.url.database))
        if version < VERSION:
            store.create_tables()
        if version == 1:
            for notebook in gradebook.db.query(Notebook):
                _Lesson(store, course, gradebook, notebook).migrate()
            for table in OLD_TABLES:
                store.db.execute(f"DROP TABLE IF EXISTS {table}")


def _keep_copy(path: Path) -> None:
    target = path.with_name(path.name + COPY_SUFFIX)
    target.touch(path.stat().st_mode)
    with (
        contextlib.closing(sqlite3.connect(path)) as source,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        source.backup(copy)


class _Lesson:
    def __init__(self, store: Store, course: Course, gradebook: Gradebook, notebook: Notebook):
        self.store, self.course, self.notebook = store, course, notebook
        self.name = notebook.assignment.name
        self.entries = read_entries(gradebook, notebook)
        self.students = {student.id: student for student in gradebook.db.query(Student)}
        self.zone = next((row[0] for row in self._old("policy")), "")
        self.senders: dict[str, facts.Sender] = {}

    def _old(self, table: str) -> list[tuple]:
        if not self.store.db.execute(f"PRAGMA table_info({table})").fetchall():
            return []
        query = f"SELECT * FROM {table} WHERE lesson = ? ORDER BY rowid"
        return [row[1:] for row in self.store.db.execute(query, [self.name])]

    def migrate(self) -> None:
        for row in self._old("policy"):
            self.store.policies.put(TERM, {self.name: facts.Policy(*row)})
            self.store.lms.put(TERM, {self.name: facts.Lms(self.zone)})
        for who, until in self._old("extension"):
            decision = facts.Decision(who, "extension", facts.now(), until)
            self.store.decisions.put(self.name, {decision.key: decision})
        self._aliases()
        statuses = self._statuses()
        arrivals = {work: row for work, *row in self._old("arrival")}
        for work in sorted(statuses.keys() | arrivals.keys()):
            status, entry = statuses.get(work, facts.Status()), self.entries.get(work)
            hand_in = self._hand_in(work, status, arrivals.get(work), entry)
            self.store.hand_ins.put(self.name, {hand_in.key: hand_in})
        for work, entry in self.entries.items():
            self._marks_on_older_work(work, entry)

    def _aliases(self) -> None:
        """A work's first alias was its sender's key. Any others tied it to a sheet."""
        keys = defaultdict(list)
        for key, work in self._old("alias"):
            keys[work].append(key)
        for work, (key, *others) in keys.items():
            is_brightspace, is_anonymous = key.startswith("brightspace "), key.startswith("anon_")
            system = "moodle" if is_participant_key(key) else "brightspace" * is_brightspace
            student = self.students.get(work) or Student()
            name = f"{student.first_name or ''} {student.last_name or ''}".strip()
            sender = facts.Sender(key, name, system, not (system or is_anonymous), work)
            self.senders[work] = sender
            self.store.senders.put(self.name, {key: sender})
            if others and work == key.replace(" ", "-") and is_brightspace:
                match = facts.Decision(work, "match", facts.now(), others[0])
                self.store.decisions.put(self.name, {match.key: match})
                self.store.stand_ins.put(TERM, {work: True})
            elif others:
                self.store.seats.put(self.name, {work: facts.Seat([key, *others], work)})
            elif is_anonymous or not (sender.lasting or student.lms_user_id):
                self.store.stand_ins.put(TERM, {work: True})

    def _statuses(self) -> dict[str, facts.Status]:
        doubts = defaultdict(list)
        for work, reason, *_ in self._old("hold"):
            doubts[work].append(reason)
        statuses = {}
        for work, state, digest, rules, *lists in self._old("status"):
            notes, hidden = map(json.loads, lists)
            answers = self._answers(work) if state != "flagged" else {}
            statuses[work] = facts.Status(
                state, digest, rules, notes, hidden, doubts[work], answers, 1
            )
        self.store.statuses.put(self.name, statuses)
        return statuses

    def _answers(self, work: str) -> dict[str, str]:
        path = self.course.folder("autograded", work, self.name) / f"{self.notebook.name}.ipynb"
        try:
            return answer_digests(path.read_bytes())
        except (OSError, ValueError, KeyError, TypeError):
            return {}  # so its marks hold for these very files only

    def _hand_in(
        self, work: str, status: facts.Status, arrival: list | None, entry: Entry | None
    ) -> facts.HandIn:
        folder = self.course.folder("submitted", work, self.name)
        hand_in = facts.HandIn(work, 1, status.digest, facts.BY_HAND)
        if arrival:
            digest, order, late = arrival
            upload, clock = (int(order), "") if order.isdigit() else (0, order)
            sender = self.senders.get(work) or facts.Sender(work, "", "", True)
            source = sender.system or ("canvas" if upload else "import")
            hand_in = replace(hand_in, digest=digest, source=source, upload=upload, lms_clock=clock)
            reply_to = canvas.reply_path(sender.name, sender.key, upload)
            if source == "moodle":
                reply_to = moodle.reply_path(sender.name, sender.key.split()[-1], self.name)
            hand_in = replace(hand_in, late=None if late is None else bool(late), reply_to=reply_to)
        if folder.is_dir():
            if (present := Folder.scan(folder).digest()) != status.digest:
                hand_in = replace(hand_in, attempt=2, digest=hand_in.digest if arrival else present)
            return with_stamp(hand_in, read_stamp(folder), self.zone)
        # The folder was moved, but grading made copies of its time.
        stamp = read_stamp(self.course.folder("autograded", work, self.name)) or hand_in.lms_clock
        stamp = stamp or (f"{entry.timestamp} UTC" if entry and entry.timestamp else "")
        return with_stamp(hand_in, stamp, self.zone)

    def _marks_on_older_work(self, work: str, entry: Entry) -> None:
        """Version 1 set this flag on them. Any other mark is recorded when it is first read."""
        cells = [*self.notebook.grade_cells, *self.notebook.task_cells]
        worth = {cell.name: cell.max_score for cell in cells}
        for cell, score in entry.scores.items():
            if score.manual is not None and score.needs_manual_grade:
                shown: list[float | None] = [score.manual]
                mark = facts.Mark(score.manual, score.extra, worth[cell], "older", "older", shown)
                self.store.marks.put(self.name, {f"{work}/{cell}": mark})
