"""Set and show the term's settings: slip days, weights, and what the LMS's statuses mean."""

from collections.abc import Mapping
from datetime import UTC, datetime

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import read_timeline
from ..database.store import DROP_LOWEST, SLIP_DAYS, TERM
from ..database.sync import sync_times
from ..grades.lateness import slip_days_spent
from ..grades.listing import held_summary
from ..grades.term import Term, add_up_term
from ..lms.sheet import AttemptState, wording_of
from ..publishing import publish, publish_for_slip_days
from ..records import Change
from ..text import counted, fold
from .students import lesson_called


def set_slip_days(course: OpenCourse, days: int) -> None:
    """Give each student this many slip days for the term, and publish every lesson again."""
    if days != course.slip_days():
        with course.database.transaction():
            course.database.term_settings.put(TERM, {SLIP_DAYS: days})
            course.database.log(
                TERM, [Change("", "slip days", "mlp-course slip-days", {"days": days})]
            )
    for lesson in course.lessons():
        publish_for_slip_days(course, lesson)


def describe_slip_days(course: OpenCourse) -> list[str]:
    """Say what each student has spent, and has left."""
    allowance = course.slip_days()
    if not allowance:
        return ["There are no slip days. To give each student three: mlp-course slip-days 3"]
    timelines, names = [], {}
    for lesson in course.lessons():
        sync_times(course, lesson)
        timeline = read_timeline(course, lesson)
        timelines.append(timeline)
        for student, person in timeline.roster.students.items():
            if student not in timeline.roster.withdrawn:
                names[student] = person.name
    lines = [
        f"Each student has {counted(allowance, 'slip day')} for the term, spent in lesson order."
    ]
    for student, name in sorted(names.items()):
        if spent := slip_days_spent(timelines, student, allowance):
            label = f"{student} {name}".strip()
            where = ", ".join(f"{days} on {lesson}" for lesson, days in spent.items())
            lines.append(f"  {label}: {allowance - sum(spent.values())} left; spent {where}")
    return [*lines, f"Everyone else has {allowance} left."]


def weights_of(course: OpenCourse) -> dict[str, float]:
    """Return each lesson's weight, which is 1 unless it has been set."""
    given = course.database.weights.all(TERM)
    return {lesson: given.get(lesson, 1) for lesson in course.lessons()}


def lowest_dropped(course: OpenCourse) -> int:
    """Return how many of each student's lowest lessons are left out of their total."""
    return course.database.term_settings.get(TERM, DROP_LOWEST) or 0


def set_weights(
    course: OpenCourse, weights: Mapping[str, float], drop_lowest: int | None
) -> list[str]:
    """Set some lessons' weights, and how many of the lowest are dropped. Describe them all."""
    by_lesson = {lesson_called(course, name): weight for name, weight in weights.items()}
    lessons = len(course.lessons())
    if drop_lowest and drop_lowest >= lessons:
        raise CourseError(
            f"The course has {counted(lessons, 'lesson')}, so dropping {drop_lowest} leaves none."
        )
    course.database.weights.put(TERM, by_lesson)
    if drop_lowest is not None:
        course.database.term_settings.put(TERM, {DROP_LOWEST: drop_lowest})
    each = weights_of(course)
    total = sum(each.values()) or 1
    lines = [f"{lesson}: {weight:g} ({weight / total:.0%})" for lesson, weight in each.items()]
    if dropped := lowest_dropped(course):
        lines.append(f"Each student's total leaves out their lowest {counted(dropped, 'lesson')}.")
    return lines


def read_term(course: OpenCourse) -> Term:
    """Sync and publish every lesson, and add them up."""
    lessons = [publish(course, lesson) for lesson in course.lessons()]
    return add_up_term(
        [(lesson.snapshot, lesson.grades) for lesson in lessons],
        weights_of(course),
        lowest_dropped(course),
        datetime.now(UTC),
    )


def set_wording(course: OpenCourse, text: str, state: AttemptState | None) -> list[str]:
    """Say what one of the LMS's statuses means, in every lesson. None forgets it."""
    wording = fold(wording_of(text))
    lessons = [
        lesson for lesson in course.lessons() if wording in _unknown_wordings(course, lesson)
    ]
    if not lessons and not course.database.wordings.get(TERM, wording):
        raise CourseError(
            f'No worksheet has an unknown status that reads "{text}". `mlp-course score LESSON` '
            "lists those that there are."
        )
    course.database.wordings.put(TERM, {wording: state})
    lines = [f'"{wording_of(text)}" now means: {state or "unknown"}.']
    for lesson in lessons:
        lines.append(f"{lesson}: {held_summary(lesson, publish(course, lesson).grades)}")
    return lines


def describe_wordings(course: OpenCourse) -> list[str]:
    """List the statuses that the instructor has explained, and those that are still unknown."""
    unknown = {
        text: "unknown" for lesson in course.lessons() for text in _unknown_wordings(course, lesson)
    }
    meanings = {**unknown, **course.database.wordings.all(TERM)}
    lines = [f'"{text}": {state}' for text, state in sorted(meanings.items())]
    return lines or ["No worksheet has had a status in unknown words."]


def _unknown_wordings(course: OpenCourse, lesson: str) -> set[str]:
    statuses = course.database.lms_statuses.all(lesson).values()
    return {fold(wording_of(one.text)) for one in statuses if one.text and not one.state}
