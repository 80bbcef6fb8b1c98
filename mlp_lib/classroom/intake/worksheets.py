"""Tell another assignment's sheet from this one's, by its participants' numbers."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ...plumbing.errors import CourseError
from ..lms.detect import lms_named
from ..lms.sheet import Sheet, participant_key
from ..records import Uploader
from ..roster.uploaders import UploaderMatches
from .enrolment import RosterDraft


def refuse_another_assignments_sheet(
    draft: RosterDraft,
    sheet: Sheet,
    students: Mapping[str, str],
    uploaders: list[Uploader],
    matches: UploaderMatches,
    path: Path,
) -> None:
    """Raise if a worksheet is not that of the assignment that was imported as this lesson.

    `students` is by the key of each row, and `uploaders` are those who were imported.
    """
    if not lms_named(sheet.lms).has_assignment_sheets:
        return
    numbered = [uploader.key for uploader in uploaders if uploader.lms == sheet.lms]
    if why := _why_it_does_not_fit(draft, sheet, students, numbered, matches):
        raise CourseError(
            f"{path} is not the worksheet of the assignment that was imported as {draft.lesson}: "
            f"{why}. If it is, import again with it as --roster."
        )


def _imported_numbers(draft: RosterDraft, lesson: str) -> dict[str, str]:
    """Return the student for each participant's key that a lesson's import has seen.

    A web API's keys, such as "participant user 5", are no worksheet's numbers.
    """
    return {
        enrolment.keys[0]: student
        for student, enrolment in draft.course.database.enrolments.all(lesson).items()
        if enrolment.is_imported and re.fullmatch(participant_key(r"\d+"), enrolment.keys[0])
    }


def _why_it_does_not_fit(
    draft: RosterDraft,
    sheet: Sheet,
    students: Mapping[str, str],
    uploaders: list[str],
    matches: UploaderMatches,
) -> str:
    """Return why a worksheet cannot be the imported assignment's, or "" if it can be."""
    imported = _imported_numbers(draft, draft.lesson)
    number_of = {student: number for number, student in imported.items()}
    for number, student in students.items():
        known = imported.get(number, student)
        is_anothers_number = known != student and known not in draft.before.placeholders
        if is_anothers_number or number_of.get(student, number) != number:
            return f"it has {student} as {number}"
    if matches.contradictions:
        return f"in the download, {matches.contradictions[0]}"
    if imported:
        if imported.keys().isdisjoint(students):
            return "it has none of that one's participants"
        if any(row.group for row in sheet.rows) and not any(map(draft.before.group_of, number_of)):
            return "it has groups, and that one had none"
        return ""
    if uploaders:
        if any(key in matches.rows or key in matches.groups for key in uploaders):
            return ""
        return "it has none of that one's participants"
    other = _lesson_with_participants(draft, students)
    return f"its participants are those of {other}" if other else ""


def _lesson_with_participants(draft: RosterDraft, keys: Collection[str]) -> str:
    """Return the first lesson whose import has seen any of these participants' keys, if any."""
    for lesson in draft.course.lessons():
        if not _imported_numbers(draft, lesson).keys().isdisjoint(keys):
            return lesson
    return ""
