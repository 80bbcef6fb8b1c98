"""Record what the LMS's web API says of an assignment: each student's status, and its due date."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from ..database.open_course import OpenCourse
from ..database.snapshot import Timeline
from ..database.store import TERM
from ..lms.base import Lms
from ..lms.sheet import NEVER, UNREADABLE, LmsStatus, is_grade, is_same_grade
from ..lms.web.api import AssignmentApi, ClassList, EarlierReadings, Grading
from ..records import Change, Delivery, Pairing
from ..times import now, show_time
from .statuses import note_arrivals


def earlier_readings(timeline: Timeline) -> EarlierReadings:
    """Return what the course has on record that a web API needs in order to read the class."""
    statuses = timeline.lms_statuses.values()
    groups = {one.own_copy: one.own_copy_group for one in statuses if one.own_copy_group}
    return EarlierReadings({status.participant for status in statuses}, groups)


def record_class(
    course: OpenCourse,
    before: Timeline,
    api: AssignmentApi,
    listing: ClassList,
    students: Mapping[str, str],
) -> None:
    """Record each student's status, the assignment's details and its due date.

    `students` is by the key of each row.
    """
    database, lesson = course.database, before.lesson.name
    known = database.lms_statuses.all(lesson)
    deliveries, sent = database.deliveries.all(lesson), database.sent_grades.all(lesson)
    known_versions = {status.version for status in known.values()} - {""}
    statuses = {}
    for participant in listing.participants:
        row, student = participant.row, students[participant.row.key]
        status = replace(
            row.status,
            has_joined_later=_has_joined_later(
                api.lms, row.status, known.get(student), known_versions
            ),
            text=row.status.state,
            is_from_web=True,
            maximum=api.assignment.maximum or None,
        )
        statuses[student] = with_grading(
            status,
            known.get(student, LmsStatus()),
            participant.grading,
            deliveries.get(student, Delivery()),
            sent[student].cells if student in sent else [],
        )
    pairing = replace(
        before.pairing or Pairing(api.assignment.id),
        title=api.assignment.title,
        deducts_lateness=listing.deducts_lateness,
    )
    settings = replace(course.lms_settings(lesson), lms=api.lms.name)
    with database.transaction():
        note_arrivals(course, lesson, known, statuses)
        database.lms_statuses.replace_all(lesson, known | statuses)
        database.lms_settings.put(TERM, {lesson: settings})
        database.pairings.put(TERM, {lesson: pairing})
    due = api.assignment.due
    dates = [one.due for one in statuses.values() if one.due not in ("", NEVER, UNREADABLE)]
    if not due and _follows_the_lms(before):  # only sections or single students have a date
        due = min(dates, default="")
    take_due_date(course, before, due)


def _has_joined_later(
    lms: Lms, status: LmsStatus, before: LmsStatus | None, known_versions: set[str]
) -> bool:
    """Whether a student who had no work now shares some that was handed in without them."""
    if lms.copies_group_work and status.version and not status.own_copy:
        return True
    if before is None or not before.is_from_web:
        return False
    if before.version:
        return before.has_joined_later and status.version == before.version
    return status.version in known_versions


def with_grading(
    status: LmsStatus, before: LmsStatus, grading: Grading, delivery: Delivery, sent: list[str]
) -> LmsStatus:
    """Return a status with the grade that the LMS has now, and what is known of its past."""
    grade = grading.grade
    had_grade = before.is_from_web and (is_grade(before.grade) or before.grade in sent)
    was_cleared = not grade and (before.was_cleared or (had_grade and not before.is_locked))
    is_unchanged = is_same_grade(grade, before.known_grade)
    is_own_feedback = grading.hidden_feedback == delivery.hidden_feedback
    return replace(
        status,
        grade=grade,
        last_grade=grade,
        grade_since=before.grade_since if is_unchanged else now(),
        was_cleared=was_cleared,
        is_grade_outdated=grading.is_outdated,
        hidden_feedback="" if is_own_feedback else grading.hidden_feedback,
    )


def take_due_date(course: OpenCourse, before: Timeline, due: str) -> None:
    """Make the LMS's due date the lesson's, unless the instructor has set another one here."""
    lesson, policy = before.lesson.name, before.policy
    deadline = datetime.fromisoformat(due) if due else None
    if _follows_the_lms(before) and deadline != before.lesson.due:
        assignment = course.gradebook.find_assignment(lesson)
        assignment.duedate = deadline.replace(tzinfo=None) if deadline else None
        course.gradebook.db.commit()
        terms = {"per_day": policy.per_day, "grace": policy.grace_minutes, "cap": policy.cap}
        course.database.log(lesson, [Change("", "deadline", "the LMS", {"due": due, **terms})])
    course.database.lms_settings.put(TERM, {lesson: replace(course.lms_settings(lesson), due=due)})


def _follows_the_lms(timeline: Timeline) -> bool:
    """Whether the lesson has no due date, or the one that the LMS had when it was last read."""
    due = timeline.lesson.due
    return due is None or timeline.lms_settings.due == due.isoformat()


def deadline_remarks(before: Timeline, after: Timeline, lms: str) -> list[str]:
    """Return lines that say which due date counts, and whose late policy."""
    remarks = []
    ours, theirs, zone = after.lesson.due, after.usual_lms_due, after.policy.zone
    if ours != before.lesson.due:
        now_due = f"is due {show_time(ours, zone)}" if ours else "has no deadline now"
        remarks.append(f"{after.lesson.name} {now_due}, as in {lms}.")
    elif ours and theirs and ours != theirs:
        remarks.append(
            f"{lms}'s due date is {show_time(theirs, zone)}. This course's, "
            f"{show_time(ours, zone)}, is the one that counts."
        )
    if after.lms_deducts_lateness:
        remarks.append(
            f"{lms} has its own late policy, and deducts by that. So scores are sent without this "
            "course's late penalty, and no slip day or extension that is given here applies."
        )
    return remarks
