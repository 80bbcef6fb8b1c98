"""`mlp-course export --into`: fill the LMS's own sheet, so that it changes one lesson's grades."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ..database.open_course import OpenCourse
from ..database.snapshot import Timeline
from ..database.store import TERM
from ..database.sync import sync
from ..grades.final import FinalGrade
from ..grades.listing import remark_on, unmatched_extension_lines
from ..intake import owners
from ..intake.attempt_times import fill_in_times, set_lms_zone
from ..intake.columns import ColumnFinder
from ..intake.enrolment import RosterDraft
from ..intake.statuses import record_sheet, sheet_identity
from ..intake.worksheets import refuse_another_assignments_sheet
from ..intake.zones import (
    changed_zone_error,
    has_changed_zone,
    refuse_contradicted_zone,
    remembered_zone,
)
from ..lms.detect import lms_named, read_sheet
from ..lms.sheet import EXCUSED, Column, RosterRow, Sheet, is_grade, is_same_grade, points_in
from ..outputs import KnownSheets, refuse_to_overwrite
from ..publishing import LessonGrades, publish
from ..records import Change, SentGrades, ZoneSource
from ..roster.uploaders import match_uploaders
from ..text import counted, fold, two_decimals
from ..times import check_zone
from .plain_csv import is_plain_export

OLD_SHEET = (
    "This sheet is older than one that was read before, which still counts. Uploading it could "
    "undo newer grades, or be skipped in silence. Take a fresh sheet from the LMS, and export into "
    "that."
)
NONE_ARRIVED = (
    "This sheet has none of the last export's grades. If you uploaded those after you took it, "
    "take a fresh sheet and export again."
)


@dataclass(frozen=True)
class SheetOptions:
    """The options of `mlp-course export --into`."""

    into: Path
    out: Path
    column: str | None = None
    encoding: str | None = None
    zone: str | None = None


@dataclass
class SheetSummary:
    """What an export into a sheet reports to the instructor."""

    lesson: LessonGrades
    headline: str = ""
    remarks: list[str] = field(default_factory=list)
    # Each of these has an explanation, by student.
    not_arrived: dict[str, str] = field(default_factory=dict)  # an earlier export's grade
    left: dict[str, str] = field(default_factory=dict)  # the cell was left as it was
    lowered: dict[str, str] = field(default_factory=dict)  # to the column's maximum


def export_into_sheet(course: OpenCourse, lesson: str, options: SheetOptions) -> SheetSummary:
    """Record what a sheet says, and write a copy of it with the final grades."""
    if options.zone:
        check_zone(options.zone)
    sheet = read_sheet(options.into, options.encoding)
    before = sync(course, lesson).timeline
    known_sheets = KnownSheets(course.database)
    _refuse_to_overwrite_an_input(options, known_sheets)
    finder = ColumnFinder(course, lesson, sheet)
    column = finder.for_export(options.column)
    seems_anothers = finder.seems_anothers(column)

    zone = options.zone or remembered_zone(course, before)
    if has_changed_zone(before, sheet):
        raise changed_zone_error(sheet)
    if not options.zone:
        refuse_contradicted_zone(before, sheet, zone)

    students = _enrol(course, before, sheet, options.into)
    if zone:
        source: ZoneSource = "given" if options.zone else "remembered"
        set_lms_zone(course, lesson, zone, source, in_place_of=before.lms_settings.zone)
    identity = sheet_identity(options.into)
    is_fresh = record_sheet(
        course, lesson, sheet, identity, None if seems_anothers else column, students
    )
    fill_in_times(course, lesson)
    known_sheets.add_input(options.into)

    filler = _SheetFiller(sheet, column, publish(course, lesson), students)
    settings = course.lms_settings(lesson)
    contents = filler.lms.fill_sheet(sheet, column, filler.cells, settings.zone)
    with course.database.transaction():
        course.database.sent_grades.put(lesson, filler.sent)
        course.database.log(lesson, filler.history)
        course.database.lms_settings.put(TERM, {lesson: replace(settings, column=column.header)})
        known_sheets.add_output(options.out)
        write_atomically(options.out, contents)
    return filler.summarise(options.out, is_fresh, seems_anothers)


def _refuse_to_overwrite_an_input(options: SheetOptions, known: KnownSheets) -> None:
    def is_an_export(path: Path) -> bool:
        if path.samefile(options.into) or known.is_input(path):
            raise CourseError("--out must be a new file, so that the LMS's own sheet is kept.")
        # An older course has no record of its exports, so the usual names count as exports too.
        return known.is_output(path) or path.name.endswith("grades.csv") or is_plain_export(path)

    refuse_to_overwrite(options.out, is_an_export, "export")


def _enrol(course: OpenCourse, timeline: Timeline, sheet: Sheet, path: Path) -> dict[str, str]:
    """Enrol the sheet's rows, and return the students by row key.

    The sheet may be the first to say who owns some submissions. Raise if it does not seem to be
    this assignment's.
    """
    draft, lms = RosterDraft(course, timeline), lms_named(sheet.lms)
    uploaders = owners.earlier_uploaders(draft)
    sheet = lms.with_groups(sheet, [uploader.name for uploader in uploaders])
    matches = match_uploaders(uploaders, sheet.rows, {row.group for row in sheet.rows})
    group_submissions = [
        uploader.submission for uploader in uploaders if uploader.key in matches.groups
    ]
    students = draft.enrol(sheet.rows, is_import=False, reserved=group_submissions)
    refuse_another_assignments_sheet(draft, sheet, students, uploaders, matches, path)
    owners.assign_owners(draft, uploaders, matches, students, overrule=False)
    after = replace(timeline, roster=draft.roster())
    if not any(s in after.roster.submission_of or after.decisions_on(s) for s in students.values()):
        if any(lms.is_anonymous(uploader.key) for uploader in uploaders):
            raise CourseError(lms.about_anonymous)
        raise CourseError(
            f"No id in {path} belongs to anyone who handed in {draft.lesson}. Is it this "
            "assignment's sheet?"
        )
    draft.save()
    return students


class _SheetFiller:
    """Decides what goes into each row, and what there is to say about that."""

    def __init__(
        self, sheet: Sheet, column: Column, lesson: LessonGrades, students: dict[str, str]
    ):
        self.sheet = sheet
        self.column = column
        self.lms = lms_named(sheet.lms)
        self.snapshot = lesson.snapshot
        self.summary = SheetSummary(lesson, remarks=list(sheet.notes))
        self.cells: list[tuple[RosterRow, str]] = []
        self.sent: dict[str, SentGrades] = {}
        self.history: list[Change] = []
        self._arrived = 0  # of the grades that were sent before
        self._penalised = 0
        self._replaced = 0
        grades = {grade.student: grade for grade in lesson.grades}
        for row in sheet.rows:
            if grade := grades.get(students[row.key]):
                self._fill(row, grade)
        with_row = set(students.values())
        for grade in lesson.grades:
            if grade.student not in with_row and (grade.submission or grade.has_points):
                self.summary.left[grade.label] = "no row has this id"

    def _fill(self, row: RosterRow, grade: FinalGrade) -> None:
        """Add a row's new cell and the record of sending it, or note why it is left as it is."""
        who, found = f"{row.key} {row.name}".strip(), row.cell(self.column)
        sent = self.snapshot.timeline.sent_grades.get(grade.student, SentGrades([], ""))
        new = self._cell(grade)
        why_left = self._why_left(row, grade, new, sent)
        if not grade.is_from_lms:
            self._check_arrival(row, who, sent, "" if why_left else new)
        if why_left:
            self.summary.left[who] = why_left
            return
        maximum = points_in(self.column.maximum)
        if maximum and not self.lms.takes_extra_credit and (points_in(new) or 0) > maximum:
            self.summary.lowered[who] = f"{new} became {maximum:g}"
            new = two_decimals(maximum)
        self.cells.append((row, new))
        if grade.is_from_lms:  # it stays the teacher's own, which no later export may overwrite
            return
        earlier = [cell for cell in sent.cells if cell != new]
        self.sent[grade.student] = SentGrades(
            [*earlier, new], found, row.status.modified, row.status.graded
        )
        if sent.cells[-1:] != [new]:
            self.history.append(Change(grade.student, "export", "mlp-course export", {"cell": new}))
        if is_grade(found):
            self._replaced += 1
        if grade.penalty and grade.score is not None:
            self._penalised += 1

    def _cell(self, grade: FinalGrade) -> str:
        """Return a grade in the sheet's own scale, or nothing if there is none to send."""
        if grade.score is None:
            return self.lms.excused_cell if grade.state == "excused" else ""
        maximum = points_in(self.column.maximum) or grade.max_score
        return two_decimals(max(grade.score, 0) * maximum / (grade.max_score or maximum or 1))

    def _why_left(self, row: RosterRow, grade: FinalGrade, new: str, sent: SentGrades) -> str:
        """Return why a row's cell is left as it is, or "" if `new` is to be written.

        The cell itself is examined, and not its record, since an old sheet is not recorded.
        """
        found = row.cell(self.column)
        why_skipped = self.lms.why_row_is_skipped(row, self.column)
        if why_skipped and (new or grade.state == "held"):
            return why_skipped
        is_ours = any(is_same_grade(found, cell) for cell in sent.cells)
        if fold(found) in EXCUSED and not (is_ours and grade.score is not None):
            return "excused"
        if new:
            return "the LMS's grade was kept" if grade.is_from_lms and found else ""
        why = grade.state if grade.open_holds else f"{grade.state}. {remark_on(grade)}".strip(" .")
        if is_ours and grade.state in ("absent", "excused"):
            why += f". The LMS still has the {found} of an earlier export: clear it there"
        return why

    def _check_arrival(self, row: RosterRow, who: str, sent: SentGrades, new: str) -> None:
        """Note whether the last export's grade has arrived in this row.

        It has not if the cell still has what that grade was to replace.
        """
        if not sent.cells:
            return
        found = row.cell(self.column)
        is_blanked_by_new_attempt = not found and row.status.modified != sent.modified
        if is_same_grade(found, sent.cells[-1]):
            self._arrived += 1
        elif is_same_grade(found, sent.replaced) and not is_blanked_by_new_attempt:
            if not new:
                sequel = " It was not uploaded, was skipped, or was changed back."
            elif new == sent.cells[-1]:
                sequel = " It is written again."
            else:
                sequel = f" Now {new} is written."
            self.summary.not_arrived[who] = (
                f"{sent.cells[-1]} was sent, and the sheet has {found or 'nothing'}.{sequel}"
            )

    def summarise(self, out: Path, is_fresh: bool, seems_anothers: bool) -> SheetSummary:
        """Return the summary, with its headline and remarks added."""
        summary, remarks = self.summary, self.summary.remarks
        grades = counted(len(self.cells), "grade")
        summary.headline = (
            f"Wrote {out}: {grades} in {self.lms.title}'s column {self.column.header}."
        )
        if not is_fresh:
            remarks.append(OLD_SHEET)
            summary.not_arrived.clear()
        elif summary.not_arrived and not self._arrived:
            remarks.append(NONE_ARRIVED)
        if summary.not_arrived and self.lms.about_skipped_grades:
            remarks.append(self.lms.about_skipped_grades)
        if seems_anothers and self._replaced:
            remarks.append(
                "Check the column before you upload. It seems another assignment's, and "
                f"{self._replaced} of its grades go."
            )
        if not self.column.maximum:
            maximum = self.snapshot.lesson.max_score
            remarks.append(f"The column states no maximum, so the grades are out of {maximum:g}.")
        if self._penalised and self.lms.about_penalties:
            taken_off = f"A late penalty is already taken off {counted(self._penalised, 'grade')}."
            advice = self.lms.about_penalties.format(lesson=self.snapshot.lesson.name)
            remarks.append(f"{taken_off} {advice}")
        remarks += unmatched_extension_lines(self.snapshot)
        return summary
