"""`mlp-course export --into`: fill the LMS's own sheet, so that it changes one lesson's grades."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ..course import Course
from ..grades.columns import column_for_export, is_against_advice
from ..grades.final import FinalGrade
from ..grades.publishing import publish_from
from ..intake.enrolment import Enrolment
from ..intake.identity import link
from ..intake.standings import fill_in_times, record_sheet
from ..intake.ties import Ties
from ..intake.worksheets import refuse_another_assignments
from ..lms import canvas, moodle
from ..lms.sheet import (
    EXCUSED,
    NOT_ASSIGNED,
    Column,
    Person,
    Sheet,
    is_grade,
    is_same_grade,
    points_in,
)
from ..lms.systems import read_sheet
from ..lms.table import text_at
from ..lms.text import fold, two_decimals
from ..outputs import KnownFiles, refuse_to_overwrite
from ..record.books import open_books
from ..record.facts import Sent
from ..record.ledger import Ledger
from ..record.owners import Owners
from ..record.store import TERM
from .plain_csv import is_plain_export

FRESH = (
    "Uploading it could undo newer grades, or be skipped in silence. Take a fresh sheet from the "
    "LMS, and export into that."
)
SUPERSEDED = f"This sheet is older than one that was read before, which still counts. {FRESH}"
STALE = f"This sheet is older than the last export, unless that was never uploaded. {FRESH}"


@dataclass
class Filled:
    system: str
    column: str
    grades: list[FinalGrade]
    remarks: list[str]
    written: int = 0
    left: dict[str, str] = field(default_factory=dict)  # why, by who
    unpenalised: dict[str, str] = field(default_factory=dict)
    capped: dict[str, str] = field(default_factory=dict)


def fill_sheet(
    course: Course,
    lesson: str,
    into: Path,
    title: str | None,
    out: Path,
    encoding: str | None = None,
) -> Filled:
    sheet = read_sheet(into, encoding)
    with open_books(course) as books:
        ledger, files = Ledger(books, lesson), KnownFiles(books.store)
        _refuse_an_input(out, into, files)
        column = column_for_export(sheet, ledger, title)
        students = _seat(ledger, sheet, into)
        is_anothers = is_against_advice(column, sheet, ledger)
        is_fresh = record_sheet(ledger, into, sheet, None if is_anothers else column, students)
        fill_in_times(ledger)
        files.add_input(into)
        filling = _Filling(sheet, column, publish_from(books, lesson), books.store.sent.of(lesson))
        for person, student in zip(sheet.people, students, strict=True):
            filling.fill(person, student)
        filling.note_those_with_no_row(set(students))
        filling.remark(is_fresh, is_anothers, ledger.max_score)
        with books.store.transaction():
            books.store.sent.put(lesson, filling.sending)
            books.store.lms.put(TERM, {lesson: replace(ledger.lms, column=column.header)})
            files.add_output(out)
            write_atomically(out, filling.contents())
    return filling.result


def _refuse_an_input(out: Path, into: Path, files: KnownFiles) -> None:
    def is_an_export(path: Path) -> bool:
        if path.samefile(into) or files.is_input(path):
            raise CourseError("--out must be a new file, so that the LMS's own sheet is kept.")
        # The names that the docs and the default give are ours, in a course of any age.
        is_ours = files.is_output(path) or path.name.endswith("grades.csv")
        return is_ours or is_plain_export(path)

    refuse_to_overwrite(out, is_an_export, "export")


def _seat(ledger: Ledger, sheet: Sheet, path: Path) -> list[str]:
    """Each row's student. The sheet may be the first to say whose some works are."""
    enrolment = Enrolment(ledger)
    senders = Ties(enrolment).earlier_senders()
    sheet = moodle.with_groups(sheet, [sender.name for sender in senders])
    links = link(senders, sheet.people, {person.group for person in sheet.people})
    reserved = [sender.work for sender in senders if sender.key in links.groups]
    students = enrolment.seat(sheet.people, False, reserved)
    refuse_another_assignments(ledger, sheet, students, senders, links, path)
    Ties(enrolment).tie(senders, links, students, anew=False)
    decisions = [one for one in ledger.all_decisions if not one.undone]
    owners = Owners(
        enrolment.known, enrolment.seats, ledger.owners.works, enrolment.stand_ins, decisions
    )
    if not any(student in owners.work_of or owners.decisions_on(student) for student in students):
        if any(canvas.is_anonymous(sender.key) for sender in senders):
            raise CourseError(canvas.ANONYMOUS)
        raise CourseError(
            f"No id in {path} belongs to anyone who handed in {ledger.lesson}. Is it this "
            "assignment's sheet?"
        )
    enrolment.save()
    return students


class _Filling:
    def __init__(
        self, sheet: Sheet, column: Column, grades: list[FinalGrade], sent: dict[str, Sent]
    ):
        self.sheet, self.column, self.sent = sheet, column, sent
        self.grades = {grade.student: grade for grade in grades}
        self.result = Filled(sheet.system, column.header, grades, list(sheet.notes))
        self.mark = sheet.grid.table.decimal_mark(sheet.grid.rows)
        self.cells: dict[int, str] = {}
        self.sending: dict[str, Sent] = {}
        self.is_stale, self.replaced = False, 0

    def fill(self, person: Person, student: str) -> None:
        grade, found = self.grades[student], text_at(person.row, self.column.index)
        who, sent = f"{person.keys[0]} {person.name}".strip(), self.sent.get(student, Sent([], ""))
        new = self._cell(grade, who)
        if why := self._reason_to_leave(person, grade, found, new, sent):
            self.result.left[who] = why
            return
        self.cells[person.row[0].start] = new.replace(".", self.mark)
        modified = person.standing.modified
        if sent.cells and is_same_grade(found, sent.replaced) and modified == sent.modified:
            self.is_stale |= not is_same_grade(found, sent.cells[-1])
        self.sending[student] = Sent([*(c for c in sent.cells if c != new), new], found, modified)
        self.result.written += 1
        self.replaced += is_grade(found)
        if grade.lateness.days is None and grade.score is not None:
            self.result.unpenalised[who] = str(grade.lateness)

    def _cell(self, grade: FinalGrade, who: str) -> str:
        if grade.score is None:
            return "EX" if grade.state == "excused" and self.sheet.system == "canvas" else ""
        maximum = points_in(self.column.maximum) or grade.max_score
        points = max(grade.score, 0) * maximum / (grade.max_score or maximum or 1)
        if self.sheet.system == "moodle" and self.column.maximum and points > maximum + 1e-9:
            self.result.capped[who] = f"{two_decimals(points)} became {maximum:g}"
            points = maximum
        return two_decimals(points)

    def _reason_to_leave(
        self, person: Person, grade: FinalGrade, found: str, new: str, sent: Sent
    ) -> str:
        """The record has this cell too, unless the sheet is an old one."""
        is_ours = any(is_same_grade(found, cell) for cell in sent.cells)
        if fold(found) == NOT_ASSIGNED or person.standing.locked:
            return "locked" if person.standing.locked else "N/A, so not assigned to them"
        if fold(found) in EXCUSED and not (is_ours and new and new != "EX"):
            return "excused"
        if not new:
            return grade.state if grade.waits_for else f"{grade.state}. {grade.remark}".strip(" .")
        return "the LMS's grade was kept" if grade.is_from_lms else ""

    def note_those_with_no_row(self, seated: set[str]) -> None:
        for grade in self.grades.values():
            if grade.student not in seated and (grade.work or grade.has_points):
                self.result.left[grade.label] = "no row has this id"

    def remark(self, is_fresh: bool, is_anothers: bool, max_score: float) -> None:
        remarks = self.result.remarks
        if self.is_stale or not is_fresh:
            remarks.append(STALE if is_fresh else SUPERSEDED)
        if is_anothers and self.replaced:
            warning = f"It seems another assignment's, and {self.replaced} of its grades go."
            remarks.append(f"Check the column before you upload. {warning}")
        if not self.column.maximum:
            remarks.append(f"The column states no maximum, so the grades are out of {max_score:g}.")

    def contents(self) -> bytes:
        grid, index = self.sheet.grid, self.column.index
        width = max(len(grid.headers), *map(len, grid.rows))
        return grid.table.rewritten(
            index, self.cells, set(range(width)) - self.sheet.kept - {index}
        )
