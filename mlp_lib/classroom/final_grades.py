"""The final grade, worked out in one place for feedback, the report and export."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from nbgrader.api import BaseCell, Grade, Gradebook, Student, SubmittedAssignment, SubmittedNotebook

from ..grading.in_nbgrader.layout import only_notebook, student_folders
from ..grading.in_nbgrader.store import Arrival, Policy, Status, Store
from ..grading.in_nbgrader.timestamps import read_timestamp
from ..grading.read.folder import Folder
from .course import Course
from .lms.text import fold

BARE_CLOCK = re.compile(rb"\s*\d{4}-\d\d-\d\d[ T][\d:.]+\s*")
State = Literal["graded", "held", "needs manual grade", "not autograded", "flagged", "absent"]


@dataclass(frozen=True)
class Lateness:
    days: int | None = 0  # started days past the deadline; None if that is not known
    marked_late: bool = False  # by the LMS

    def __str__(self) -> str:
        if self.days is None:
            return "late, by an unknown time" if self.marked_late else "unknown"
        return f"{self.days} day{'s' * (self.days != 1)} late" if self.days else "on time"


@dataclass(frozen=True)
class FinalGrade:
    student: str
    first_name: str
    last_name: str
    email: str
    state: State
    max_score: float
    note: str = ""
    cells: dict[str, float | None] = field(default_factory=dict)  # None until a person grades it
    handed_in: datetime | None = None
    deadline: datetime | None = None
    lateness: Lateness | None = None  # None if there is nothing to be late for
    penalty_share: float = 0

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def earned(self) -> float:
        return sum(filter(None, self.cells.values()))

    @property
    def penalty(self) -> float:
        return self.earned * self.penalty_share

    @property
    def score(self) -> float | None:
        """None unless the grade is final: nothing else may ever be taken for a 0."""
        return self.earned - self.penalty if self.state == "graded" else None


def final_grades(course: Course, lesson: str) -> list[FinalGrade]:
    """One for every student in the gradebook or in submitted/."""
    with course.gradebook() as gradebook, Store(course.root) as store:
        facts = _Facts(gradebook, store, lesson)
    folders = student_folders(course.directory, "submitted", lesson, everyone=True)
    return [
        facts.final_grade(student, Folder.scan(folders[student]) if student in folders else None)
        for student in sorted(facts.people.keys() | folders.keys())
    ]


class _Facts:
    """All that is on record about one lesson, read with a fixed number of queries."""

    def __init__(self, gradebook: Gradebook, store: Store, lesson: str):
        notebook, query = only_notebook(gradebook, lesson), gradebook.db.query
        self.max_score, self.due = notebook.max_score, _in_utc(notebook.assignment.duedate)
        self.people = {
            s.id: (s.first_name or "", s.last_name or "", s.email or "") for s in query(Student)
        }
        self.policy, self.statuses = store.policy(lesson), store.statuses(lesson)
        self.arrivals, self.holds = store.arrivals(lesson), store.holds(lesson)
        self.lesson = lesson
        ids = {fold(key): student for key, student in store.aliases(lesson).items()}
        ids |= {fold(student): student for student in self.people}
        self.extended = {ids.get(who): until for who, until in store.extensions(lesson).items()}
        self.worth = {c.name: c.max_score for c in [*notebook.grade_cells, *notebook.task_cells]}
        submissions = query(SubmittedAssignment).filter_by(assignment_id=notebook.assignment_id)
        self.formgrader_extensions = {s.student_id: s.extension for s in submissions if s.extension}
        self.cells: dict[str, dict[str, float | None]] = defaultdict(dict)
        grades = (
            query(SubmittedAssignment.student_id, BaseCell.name, Grade)
            .select_from(Grade)
            .join(BaseCell, Grade.cell_id == BaseCell.id)
            .join(SubmittedNotebook, Grade.notebook_id == SubmittedNotebook.id)
            .join(SubmittedAssignment, SubmittedNotebook.assignment_id == SubmittedAssignment.id)
            .filter(SubmittedNotebook.notebook_id == notebook.id)
        )
        for student, cell, grade in grades:
            points = grade.auto_score if grade.manual_score is None else grade.manual_score
            # A manual score above the maximum was given before the cell's points were lowered.
            ungraded = points is None or points > self.worth[cell]
            self.cells[student][cell] = None if ungraded else grade.score

    def final_grade(self, student: str, folder: Folder | None) -> FinalGrade:
        who = student, *self.people.get(student, ("", "", ""))
        status = self.statuses.get(student)
        if folder is None and status is None:
            return FinalGrade(*who, "absent", self.max_score)
        digest = folder.digest() if folder else None  # a graded folder may have been archived
        state, note = self._state(student, status, digest)
        if state in ("flagged", "not autograded"):
            return FinalGrade(*who, state, self.max_score, note)
        arrival = self.arrivals.get(student)
        arrival = arrival if arrival and status and arrival.digest == status.digest else None
        time, deadline = self._handed_in(folder, arrival), self._deadline(student)
        lateness = _lateness(time, deadline, arrival, self.policy)
        share = 0.0
        if self.policy and lateness and lateness.days:
            share = min(lateness.days * self.policy.per_day, self.policy.cap) / 100
        return FinalGrade(
            *who, state, self.max_score, note, self.cells[student], time, deadline, lateness, share
        )

    def _state(self, student: str, status: Status | None, digest: str | None) -> tuple[State, str]:
        unchanged = status is not None and digest in (status.digest, None)
        if status and status.state == "flagged" and (unchanged or not status.digest):
            return "flagged", " ".join(status.notes)
        if not status or not status.is_graded or student not in self.cells or not unchanged:
            return (
                "not autograded",
                "It is new, or it or the lesson has changed. Run nbgrader autograde.",
            )
        if reasons := self.holds.get(student):
            accept = f"To accept its score: mlp-course score {self.lesson} {student} --accept"
            return "held", " ".join([*reasons, accept])
        if waiting := [name for name, points in self.cells[student].items() if points is None]:
            return "needs manual grade", f"Grade {', '.join(waiting)} in Formgrader."
        return "graded", ""

    def _handed_in(self, folder: Folder | None, arrival: Arrival | None) -> datetime | None:
        """A bare clock reading is UTC to nbgrader, but local time if it came from an LMS."""
        text = folder.bookkeeping().get("timestamp.txt", b"") if folder else b""
        try:
            time = read_timestamp(text)
        except ValueError:
            return None
        if time and arrival and BARE_CLOCK.fullmatch(text):
            return time.replace(tzinfo=ZoneInfo(self.policy.zone)) if self.policy else time
        return _in_utc(time)

    def _deadline(self, student: str) -> datetime | None:
        if self.due is None:
            return None
        extension = self.formgrader_extensions.get(student, timedelta())
        return max(self.due + extension, self.extended.get(student, self.due))


def _lateness(
    time: datetime | None, deadline: datetime | None, arrival: Arrival | None, policy: Policy | None
) -> Lateness | None:
    mark = arrival.late if arrival else None
    if deadline and time and time.tzinfo:
        late = time - deadline
        within_grace = late <= timedelta(minutes=policy.grace_minutes if policy else 0)
        return Lateness(0 if within_grace else math.ceil(late / timedelta(days=1)))
    if mark is not None:
        return Lateness(None if mark else 0, marked_late=mark)
    return Lateness(None) if deadline else None


def _in_utc(time: datetime | None) -> datetime | None:
    return time.replace(tzinfo=UTC) if time else None
