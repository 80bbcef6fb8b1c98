"""Set and show due dates, late policies and extensions. The due date is the gradebook's."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot, Timeline
from ..database.store import TERM
from ..database.sync import sync
from ..grades.lateness import deadline_of
from ..intake.attempt_times import set_lms_zone
from ..publishing import publish
from ..records import FROM_FOLDER, Change, Decision
from ..text import fold
from ..times import check_zone, now, parse_typed, show_time
from .students import students_called


def set_deadline(
    course: OpenCourse,
    lesson: str,
    due: str | None,
    source: str = "mlp-course late",
    **changes: Any,
) -> list[str]:
    """Change a lesson's due date, and the given fields of its LatePolicy. Return lines to print."""
    before = sync(course, lesson).timeline
    policy = replace(before.policy, **changes)
    if "per_day" in changes:
        policy = replace(policy, was_nbgraders=False)
    if not due and before.policy.zone not in ("", policy.zone):
        raise CourseError("With a new --zone, give --due again, as a time in that zone.")
    if policy.zone:
        check_zone(policy.zone)
    moment = parse_typed(due, policy.zone) if due else before.lesson.due
    if moment is None:
        raise CourseError(f"{lesson} has no deadline yet. Add --due and --zone.")
    course.gradebook.find_assignment(lesson).duedate = moment.replace(tzinfo=None)
    course.gradebook.db.commit()
    course.database.late_policies.put(TERM, {lesson: policy})
    if (moment, policy) != (before.lesson.due, before.policy):
        terms = {"per_day": policy.per_day, "grace": policy.grace_minutes, "cap": policy.cap}
        course.database.log(
            lesson, [Change("", "deadline", source, {"due": moment.isoformat(), **terms})]
        )
    remarks = _update_lms_zone(course, before, policy.zone, moment)
    return [*describe_deadline(publish(course, lesson).snapshot), *remarks]


def _update_lms_zone(course: OpenCourse, before: Timeline, zone: str, due: datetime) -> list[str]:
    """Read the LMS's times in the deadline's zone from now on, unless they have their own.

    Times on record change only if they had no zone, or if the deadline keeps its clock time, which
    shows that its old zone was a mistake.
    """
    old_zone = before.lms_settings.zone
    if not zone or zone == old_zone or before.lms_settings.zone_source != "deadline":
        return []
    attempts = before.latest_attempts.values()
    has_times = old_zone and any(one.time and one.source != FROM_FOLDER for one in attempts)
    old_due = show_time(before.lesson.due, before.policy.zone) if before.lesson.due else ""
    # The first 16 characters are the date and the time, without the zone.
    if has_times and old_due[:16] != show_time(due, zone)[:16]:
        return [
            f"The LMS's times stay as they were read, in {old_zone}. `import --zone` changes that."
        ]
    set_lms_zone(course, before.lesson.name, zone, "deadline", in_place_of=old_zone)
    return [f"The LMS's times are now read in {zone}, not {old_zone}."] if has_times else []


def extend(
    course: OpenCourse, lesson: str, name: str, until: str, zone: str | None, note: str
) -> list[str]:
    """Give a student or group a later deadline, and return lines to print.

    The name need not be that of a known student yet.
    """
    timeline = _timeline_with_deadline(course, lesson)
    moment = parse_typed(until, zone or timeline.policy.zone or "UTC")
    if timeline.lesson.due and moment <= timeline.lesson.due:
        raise CourseError(f"{until} is no later than the deadline of {lesson}.")
    roster, made = timeline.roster, now()
    students = students_called(roster, name) if roster.could_be(name) else roster.find(name)
    group = roster.group_called(name)
    subjects = students or [name]
    if group:
        subjects = [group]
    extensions = [
        Decision(who, "extension", made, moment.isoformat(), is_for_group=bool(group), note=note)
        for who in subjects
    ]
    course.database.put_decisions(lesson, extensions)
    lines = describe_deadline(publish(course, lesson).snapshot)
    if not students:
        lines.append(
            f"No student has the id or name {name} yet. Check its spelling. The extension counts "
            "once one has, and each import says so until then."
        )
    return lines


def cancel_extension(course: OpenCourse, lesson: str, name: str) -> list[str]:
    """Take back a student's or group's extensions, and return lines to print."""
    timeline = _timeline_with_deadline(course, lesson)
    theirs = [
        one for student in timeline.roster.find(name) for one in timeline.decisions_on(student)
    ]
    by_that_name = [one for one in timeline.decisions if fold(one.student) == fold(name)]
    extensions = [
        one for one in [*theirs, *by_that_name] if one.kind == "extension" and not one.undone
    ]
    if not extensions:
        raise CourseError(f"{name} has no extension from `mlp-course extend`.")
    course.database.put_decisions(lesson, [replace(one, undone=now()) for one in extensions])
    return describe_deadline(publish(course, lesson).snapshot)


def _timeline_with_deadline(course: OpenCourse, lesson: str) -> Timeline:
    """Sync a lesson and return its timeline. Raise CourseError if it has no deadline."""
    timeline = sync(course, lesson).timeline
    if timeline.lesson.due is None:
        raise CourseError(f"{lesson} has no deadline yet. Set one with `mlp-course late`.")
    return timeline


def describe_deadline(snapshot: Snapshot) -> list[str]:
    """Say when a lesson is due, what lateness costs, and who has another deadline."""
    timeline, lesson = snapshot.timeline, snapshot.lesson
    policy = timeline.policy
    cost = (
        f"Each started day costs {policy.per_day:g}% of the points earned, up to {policy.cap:g}%."
    )
    if lesson.due is None and policy.per_day:
        return [
            f"{lesson.name} has no deadline yet. Once --due sets one, its policy is this:",
            cost,
        ]
    if lesson.due is None:
        return [f"{lesson.name} has no deadline, and no late policy."]
    lines = [
        f"{lesson.name} is due {show_time(lesson.due, policy.zone)}, with "
        f"{policy.grace_minutes:g} minutes of grace.",
        cost if policy.per_day else "It has no late policy: --per-day sets one.",
    ]
    if timeline.lms_deducts_lateness:
        lines.append("The LMS has a late policy of its own, so nothing is taken off here.")
    if policy.was_nbgraders:
        lines.append("Until then, what nbgrader took off before init stays off.")
    if policy.per_day and snapshot.slip_days:
        lines.append(
            f"Slip days are spent first. Each student has {snapshot.slip_days} for the term."
        )
    return [*lines, *_other_deadline_lines(timeline)]


def _other_deadline_lines(timeline: Timeline) -> list[str]:
    """List the students whose deadline is not the lesson's, and the extensions that fit nobody."""
    lesson, policy = timeline.lesson, timeline.policy
    lines = []
    for student in timeline.roster.students:
        deadline = deadline_of(timeline, student, timeline.decisions_on(student))
        if deadline is None:
            lines.append(f"  {student}: no deadline")
        elif deadline != lesson.due:
            lines.append(f"  {student}: until {show_time(deadline, policy.zone)}")
    for extension in timeline.unmatched_extensions:
        until = show_time(datetime.fromisoformat(extension.value), policy.zone)
        lines.append(f"  {extension.student}: until {until}, once that is one student's id or name")
    return lines
