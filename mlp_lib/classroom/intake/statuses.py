"""Record what a sheet says of each student, unless a fresher one has been seen."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..database.open_course import OpenCourse
from ..database.store import TERM
from ..lms.detect import lms_named
from ..lms.sheet import (
    NOT_ASSIGNED,
    UNREADABLE,
    Column,
    LmsStatus,
    RosterRow,
    Sheet,
    is_grade,
    is_same_grade,
    points_in,
)
from ..outputs import digest_of_file
from ..text import fold, two_decimals
from ..times import now


def sheet_identity(path: Path) -> str:
    """Return a text that identifies one download of a sheet, by its contents and its date.

    The date matters because the same contents, downloaded again, can be news: a grade may have been
    locked and then unlocked.
    """
    return f"{digest_of_file(path)[:12]} {path.stat().st_mtime_ns}"


def record_sheet(
    course: OpenCourse,
    lesson: str,
    sheet: Sheet,
    identity: str,
    column: Column | None,
    students: Mapping[str, str],
    force: bool = False,
    has_changed_zone: bool = False,
) -> bool:
    """Record a sheet, and return whether it was fresh enough for that.

    `column` is the lesson's, if that is known, and `students` is by the key of each row.
    """
    database, settings = course.database, course.lms_settings(lesson)
    known = database.lms_statuses.all(lesson)
    if has_changed_zone:  # so its clocks cannot be compared with those on record
        known = {s: replace(one, extension="", due="") for s, one in known.items()}
        force = True
    sent = database.sent_grades.all(lesson)
    statuses = {}
    for row in sheet.rows:
        before = known.get(students[row.key], LmsStatus())
        if row.participant and before.is_from_web:  # whose times are not a worksheet's clocks
            before = replace(before, participant="", modified="", extension="", due="", text="")
        if row.participant and before.participant not in ("", row.participant):
            before = LmsStatus()  # that was another assignment's
        status = replace(row.status, group=row.group)
        if not force and (identity in before.sheets[:-1] or _is_older(status, before)):
            return False
        status = _completed_from(status, before) if row.participant else before
        if column:
            status = _with_grade(status, before, row, column, students[row.key] in sent)
        sheets = [*(seen for seen in before.sheets if seen != identity), identity]
        statuses[students[row.key]] = replace(status, sheets=sheets)
    is_same_column = column and (column.header == settings.column or lms_named(settings.lms).is_web)
    if not force and is_same_column and _lost_every_grade(known, statuses):
        return False
    with database.transaction():
        _note_grades_put_back(course, lesson, known, statuses)
        note_arrivals(course, lesson, known, statuses)
        database.lms_statuses.replace_all(lesson, known | statuses)
        database.lms_settings.put(TERM, {lesson: replace(settings, lms=sheet.lms)})
    return True


def _is_older(status: LmsStatus, known: LmsStatus) -> bool:
    """Whether a worksheet's row is older than the status on record.

    A worksheet's times only ever move on, though a reopened attempt loses its grade's.
    """
    times = status.modified, known.modified, status.graded, known.graded
    if not status.participant or status.group != known.group or UNREADABLE in times:
        return False
    if status.modified != known.modified:
        return bool(status.modified) and status.modified < known.modified
    was_reverted_since = status.modified and (known.state, status.state) == ("draft", "submitted")
    return status.graded < known.graded or bool(was_reverted_since)


def _lost_every_grade(known: dict[str, LmsStatus], statuses: dict[str, LmsStatus]) -> bool:
    """Whether a sheet is blank wherever a grade is on record, and so must be an old one.

    This is for sheets other than worksheets, which have no times to go by.
    """
    graded = [status for s, status in statuses.items() if s in known and is_grade(known[s].grade)]
    return bool(graded) and not any(status.participant or status.grade for status in graded)


def _completed_from(status: LmsStatus, before: LmsStatus) -> LmsStatus:
    """Return a worksheet's status, with what it does not say taken from the earlier status.

    An extension or a due date that has gone, or moved earlier, is kept in `lost_extension`.
    """
    if not status.text:
        has_same_time = status.modified == before.modified
        state = status.state
        if not state and has_same_time:
            state = before.state
        text = before.text if state == before.state and (has_same_time or state) else ""
        status = replace(status, text=text, state=state, extension=before.extension)
    lost = [before.lost_extension]
    for old, new in ((before.extension, status.extension), (before.due, status.due)):
        if old[:1].isdigit() and new < old:
            lost.append(old)
    return replace(status, lost_extension=max(lost))


def _with_grade(
    status: LmsStatus, before: LmsStatus, row: RosterRow, column: Column, was_sent: bool
) -> LmsStatus:
    """Return the status with the grade in the row's cell, and what is known of its past."""
    grade = row.cell(column)
    had_grade = bool(before.grade) or before.was_cleared
    last_grade = before.grade or before.last_grade
    # Reopening blanks a grade and its time. Clearing leaves a time.
    is_touched = status.graded != before.graded
    is_same_attempt = status.modified == before.modified
    has_lost_grade = before.was_cleared or (had_grade and is_same_attempt)
    was_cleared = bool(
        not grade and status.graded and (has_lost_grade or (last_grade and is_touched))
    )
    if before.is_from_web and not row.participant:  # such a sheet has no times to go by
        was_cleared = not grade and (before.was_cleared or is_grade(before.grade))
    status = replace(status, grade=grade, last_grade="" if was_cleared else grade or last_grade)
    is_unchanged = is_same_grade(status.known_grade, before.known_grade)
    if is_unchanged:
        grade_since, is_first_grade = before.grade_since, before.is_first_grade
    else:
        grade_since, is_first_grade = now(), not had_grade and not was_sent
    return replace(
        status,
        grade_since=grade_since,
        is_first_grade=is_first_grade,
        was_cleared=was_cleared,
        maximum=points_in(column.maximum),
        is_locked=row.status.is_locked or fold(grade) == NOT_ASSIGNED,
    )


def _note_grades_put_back(
    course: OpenCourse, lesson: str, known: dict[str, LmsStatus], statuses: dict[str, LmsStatus]
) -> None:
    """Mark as a teacher's each cell that has its old grade again after an export.

    That leads to a hold. `statuses` is changed in place. A worksheet's times tell whether the cell
    was touched since the export. Another sheet cannot tell that from an export that was never
    uploaded, so there any new download counts.
    """
    for student, sent in course.database.sent_grades.all(lesson).items():
        status = statuses.get(student)
        if status is None or sent.graded is None or is_same_grade(sent.cells[-1], sent.replaced):
            continue
        has_old_grade = is_grade(status.grade) and is_same_grade(status.grade, sent.replaced)
        if status.participant:
            may_be_put_back = status.graded != sent.graded and status.modified == sent.modified
        else:
            is_new_download = status.sheets[-1] not in known.get(student, status).sheets
            could_be_automatic = status.is_first_grade and points_in(status.grade) == 0
            may_be_put_back = is_new_download and not could_be_automatic
        if has_old_grade and may_be_put_back:
            statuses[student] = replace(status, grade_since=now(), is_first_grade=False)
            only_the_last = replace(sent, cells=sent.cells[-1:], graded=None)
            course.database.sent_grades.put(lesson, {student: only_the_last})


def note_arrivals(
    course: OpenCourse, lesson: str, known: dict[str, LmsStatus], statuses: dict[str, LmsStatus]
) -> None:
    """Forget the grades that were sent before the one that the LMS now shows.

    If one of those shows up again, a teacher must have entered it.
    """
    changed = {}
    for student, sent in course.database.sent_grades.all(lesson).items():
        if status := statuses.get(student):
            cells = _with_rescaled(sent.cells, known.get(student, status).maximum, status.maximum)
            arrived = [i for i, cell in enumerate(cells) if is_same_grade(cell, status.grade)]
            cells = cells[max(arrived, default=0) :]
            if cells != sent.cells:
                changed[student] = replace(sent, cells=cells)
    course.database.sent_grades.put(lesson, changed)


def _with_rescaled(cells: list[str], old: float | None, new: float | None) -> list[str]:
    """Return the sent grades, followed by the same scaled from the old maximum to the new.

    When its maximum changes, an LMS may scale the grades, or leave them.
    """
    if not old or not new or old == new:
        return cells
    numbers = (number for number in map(points_in, cells) if number is not None)
    return [*cells, *(two_decimals(number * new / old) for number in numbers)]
