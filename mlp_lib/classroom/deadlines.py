"""Due dates, late policies and extensions. The due date itself is the gradebook's."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import CourseError
from ..grading.in_nbgrader.layout import only_notebook
from ..grading.in_nbgrader.store import Policy, Store
from .course import Course
from .lms.text import fold


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CourseError(
            f"{name} is not a time zone. Write it like Europe/Oslo, or UTC."
        ) from None


def parse_moment(text: str, zone: ZoneInfo) -> datetime:
    """In UTC. An offset in the text wins over the zone."""
    try:
        if not re.match(r"\s*\d{4}-\d\d-\d\d[ T]\d\d:\d\d", text):
            raise ValueError(text)
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise CourseError(
            f'"{text}" is not a date and time. Write it like "2027-03-01 23:59".'
        ) from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise CourseError(
                f"The clocks change at {text} in {zone}. Add an offset, such as +01:00."
            )
    return moment.astimezone(UTC)


def set_policy(course: Course, lesson: str, due: str | None, **changes: Any) -> None:
    """`changes` are fields of Policy. What is not given stays as it was."""
    with course.gradebook() as gradebook, Store(course.root) as store:
        assignment, earlier = only_notebook(gradebook, lesson).assignment, store.policy(lesson)
        if not earlier and not (due and {"zone", "per_day"} <= changes.keys()):
            raise CourseError("A new late policy needs all of --due, --zone and --per-day.")
        if earlier and not due and changes.get("zone", earlier.zone) != earlier.zone:
            raise CourseError("With a new --zone, give --due again, as a time in that zone.")
        policy = replace(earlier, **changes) if earlier else Policy(**changes)
        zone = parse_zone(policy.zone)
        if due:
            assignment.duedate = parse_moment(due, zone).replace(tzinfo=None)
        gradebook.db.commit()
        store.set_policy(lesson, policy)


def set_extension(
    course: Course, lesson: str, student: str, until: str | None, zone: str | None
) -> bool:
    """`until` is None to withdraw one. Returns whether any student has this id yet."""
    with course.gradebook() as gradebook, Store(course.root) as store:
        due, policy = only_notebook(gradebook, lesson).assignment.duedate, store.policy(lesson)
        if policy is None or due is None:
            raise CourseError(f"{lesson} has no deadline yet. Set one with `mlp-course late`.")
        if until is None:
            store.cancel_extension(lesson, fold(student))
        elif (moment := parse_moment(until, parse_zone(zone or policy.zone))) > due.replace(
            tzinfo=UTC
        ):
            store.set_extension(lesson, fold(student), moment)
        else:
            raise CourseError(f"{until} is no later than the deadline of {lesson}.")
        known = {known.id for known in gradebook.students} | store.aliases(lesson).keys()
    return fold(student) in map(fold, known)


def describe(course: Course, lesson: str) -> str:
    with course.gradebook() as gradebook, Store(course.root) as store:
        due = only_notebook(gradebook, lesson).assignment.duedate
        policy, extensions = store.policy(lesson), store.extensions(lesson)
    if policy is None or due is None:
        return f"{lesson} has no late policy."

    zone = ZoneInfo(policy.zone)

    zone = ZoneInfo(policy.zone)

    def local(moment: datetime) -> str:
        return f"{moment.replace(tzinfo=UTC).astimezone(zone):%Y-%m-%d %H:%M} {zone}"

    lines = [
        f"{lesson} is due {local(due)}, with {policy.grace_minutes:g} minutes of grace.",
        f"Each started day costs {policy.per_day:g}% of the points earned, up to {policy.cap:g}%.",
        *(f"  {who}: until {local(until)}" for who, until in extensions.items()),
    ]
    return "\n".join(lines)
