"""Say who has left the class or joined it, going by the roster of an import."""

from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.choices import command
from ..roster.roster import Roster

LEFT = "No longer in the roster. To leave them out of exports and reports:"
BACK = "Withdrawn, but in the roster and with work. To count them again:"
JOINED = "New in the roster. To excuse them from the earlier lessons:"


def roster_news(
    course: OpenCourse, before: Roster, after: Snapshot, in_sheet: set[str]
) -> list[str]:
    """Return lines that name who has left, come back or joined, each with a command to run.

    `in_sheet` holds the students who have a row.
    """
    roster, lesson = after.roster, after.lesson.name
    if in_sheet <= set(roster.placeholders):  # a blind sheet does not say who is in the class
        return []
    known = {s for s in before.people if s in roster.students and s not in roster.placeholders}
    left = known - in_sheet - set(roster.withdrawn)
    back = {s for s in in_sheet.intersection(roster.withdrawn) if s in roster.submission_of}
    has_earlier_work = any(course.database.attempts.all(n) for n in course.lessons() if n < lesson)
    joined = in_sheet - before.people.keys() - set(roster.placeholders)
    if not (known and has_earlier_work):
        joined = set()

    def section(title: str, students: set[str], action: str, *options: str) -> list[str]:
        if not students:
            return []
        lines = [title]
        for student in sorted(students):
            name = roster.person(student).name or student
            lines.append(f"  {name}: {command(action, student, *options)}")
        return lines

    return [
        *section(LEFT, left, "withdraw"),
        *section(BACK, back, "withdraw", "--undo"),
        *section(JOINED, joined, "excuse", "--before", lesson),
    ]
