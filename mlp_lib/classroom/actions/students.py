"""What happens to a student during the term: withdrawing, and joining late."""

from dataclasses import replace

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import read_timeline
from ..database.store import TERM
from ..database.sync import sync, sync_times
from ..grades.deciding import decision_on
from ..grades.final import grade_of
from ..publishing import publish
from ..records import Change
from ..roster.roster import Roster
from ..times import now

LATE_JOINER = "mlp-course excuse"  # the `source` of the excuses that this command makes


def students_called(roster: Roster, name: str) -> list[str]:
    """Return the student, or the group's members, that a name means, or raise CourseError."""
    if students := roster.find(name):
        return students
    if several := roster.could_be(name):
        raise CourseError(f"{name} could be {' or '.join(several)}. Use one of those ids.")
    raise CourseError(
        f"No one student or group goes by {name}. Use an id that `mlp-course export` lists."
    )


def student_in_term(course: OpenCourse, name: str) -> str:
    """Return the one student whom a name means, in whichever lesson knows it."""
    found: set[str] = set()
    for lesson in course.lessons():
        sync_times(course, lesson)
        roster = read_timeline(course, lesson).roster
        if name in roster.students:
            return name
        found.update(roster.could_be(name))
    if len(found) > 1:
        raise CourseError(f"{name} could be {' or '.join(sorted(found))}. Use one of those ids.")
    if not found:
        raise CourseError(f"No student goes by {name}. Use an id that `mlp-course export` lists.")
    return found.pop()


def withdraw(course: OpenCourse, name: str, undo: bool, note: str) -> list[str]:
    """Leave a student out of exports and reports, or with `undo` take them in again."""
    student = student_in_term(course, name)
    if bool(course.database.withdrawn.get(TERM, student)) != undo:
        return [f"{student} is not withdrawn." if undo else f"{student} is already withdrawn."]
    change = Change(
        student, "readmit" if undo else "withdraw", "mlp-course withdraw", {"note": note}
    )
    with course.database.transaction():
        course.database.withdrawn.put(TERM, {student: None if undo else True})
        course.database.log(TERM, [change])
    for lesson in course.lessons():  # the gradebook may show their grade for a whole group
        if submission := read_timeline(course, lesson).roster.submission_of.get(student):
            publish(course, lesson, only=[submission])
    if undo:
        return [f"{student} is in the exports and reports again."]
    return [
        f"{student} is withdrawn from the exports, reports and marking. Nothing was deleted.",
        "To take them in again, add --undo.",
    ]


def excuse_earlier_lessons(
    course: OpenCourse, name: str, before: str, undo: bool, note: str
) -> list[str]:
    """Excuse a student from the lessons before `before`, except where they have work or a grade."""
    student, made = student_in_term(course, name), now()
    first = lesson_called(course, before)
    lines = []
    for lesson in [one for one in course.lessons() if one < first]:
        snapshot = sync(course, lesson)
        grade = grade_of(snapshot, student)
        excuses = [one for one in snapshot.timeline.decisions_on(student) if one.kind == "excuse"]
        if undo:
            decisions = [replace(one, undone=made) for one in excuses if one.source == LATE_JOINER]
        elif grade.state == "absent" and all(h.code == "automatic-zero" for h in grade.holds):
            excuse = decision_on(snapshot, grade, "excuse", made)
            decisions = [replace(excuse, note=note, source=LATE_JOINER)]
        else:
            decisions = []
        course.database.put_decisions(lesson, decisions)
        grade = grade_of(publish(course, lesson).snapshot, student)
        lines.append(
            f"  {lesson}: {grade}" if decisions else f"  {lesson}: left as it was ({grade})"
        )
    if not lines:
        raise CourseError(f"No lesson comes before {first}.")
    return [f"{student}:", *lines]


def lesson_called(course: OpenCourse, name: str) -> str:
    """Return the lesson with this name, or whose name starts with it, as 02 does."""
    lessons = course.lessons()
    fitting = [name] if name in lessons else [one for one in lessons if one.startswith(name)]
    if len(fitting) != 1:
        raise CourseError(f"{name} is not one lesson. They are: {', '.join(lessons)}.")
    return fitting[0]
