"""Due dates, late policies and extensions. The due date itself is the gradebook's."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import CourseError
from ..grading.layout import only_notebook
from ..grading.store import Policy, Store
from .course import Course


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


def set_policy(course: Course, lesson: str, due: str, policy: Policy) -> None:
    moment = parse_moment(due, parse_zone(policy.zone))
    with course.gradebook() as gradebook, Store(course.root) as store:
        only_notebook(gradebook, lesson).assignment.duedate = moment.replace(tzinfo=None)
        gradebook.db.commit()
        store.set_policy(lesson, policy)


def set_extension(
    course: Course, lesson: str, student: str, until: str | None, zone: str | None
) -> str:
    """`until` is None to withdraw one. Returns a warning, if the id is not known yet."""
    with course.gradebook() as gradebook, Store(course.root) as store:
        only_notebook(gradebook, lesson)
        policy = store.policy(lesson)
        if policy is None:
            raise CourseError(
                f"{lesson} has no deadline to extend. Set one with `mlp-course late`."
            )
        if until is None:
            store.cancel_extension(lesson, student)
        else:
            store.set_extension(
                lesson, student, parse_moment(until, parse_zone(zone or policy.zone))
            )
        known = {known.id for known in gradebook.students} | store.aliases(lesson).keys()
    return (
        ""
        if student in known or not until
        else f"No student has the id {student} yet; check its spelling."
    )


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
