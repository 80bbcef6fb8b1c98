"""The term report: the instructor's own page of grades, holds, mistakes and similar submissions."""

from collections import defaultdict
from dataclasses import dataclass, field

from ...checking.verdict import Verdict
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.choices import explain_holds
from ..grades.final import FinalGrade
from ..grades.listing import remark_on
from ..grades.term import LessonResult, Term, doubt_about_absence
from .render import render
from .similar import ComparedSubmission, similar_submissions


@dataclass
class RecurringMistake:
    """A mistake that has the same name in several lessons."""

    exercises: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by lesson
    lessons: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by student
    message: str = ""

    @property
    def repeaters(self) -> list[str]:
        """The students who made it in more than one lesson."""
        return sorted(who for who, lessons in self.lessons.items() if len(lessons) > 1)

    def count_in(self, lesson: str) -> int:
        """Return how many students made it in one lesson."""
        return sum(lesson in lessons for lessons in self.lessons.values())


def why_waiting(term: Term, result: LessonResult) -> str:
    """Say why a lesson does not count yet, apart from its open holds."""
    if result.state == "absent?":
        return doubt_about_absence(term.snapshots[result.grade.lesson], result.grade)
    return remark_on(result.grade)


def term_page(course: OpenCourse, term: Term) -> str:
    """Return the HTML of the term report."""
    mistakes: dict[str, RecurringMistake] = defaultdict(RecurringMistake)
    # Who got each output of a hidden test, by lesson and cell.
    hidden: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    similar = {}
    for lesson, snapshot in term.snapshots.items():
        compared = {}
        for submission, grades in _graded_submissions(term.grades[lesson]).items():
            names = list(map(_name_and_id, grades))
            cells = course.database.graded_cells.get(lesson, submission) or []
            verdicts = [verdict for cell in cells for verdict in cell.verdicts]
            _count_mistakes(mistakes, lesson, verdicts, names)
            for cell, output in snapshot.result_of(submission).hidden_outputs.items():
                hidden[lesson, cell][output] += names
            compared[submission] = _for_comparing(course, snapshot, grades, verdicts)
        released, solution = (
            course.notebooks(step, lesson, snapshot.lesson.notebooks)
            for step in ("release", "source")
        )
        similar[lesson] = similar_submissions(compared, released, solution)
    recurring = [
        (name, mistake) for name, mistake in mistakes.items() if len(mistake.exercises) > 1
    ]
    return render(
        "term.html",
        term=term,
        called=_name_and_id,
        why_waiting=why_waiting,
        holds_of=lambda grade: explain_holds(term.snapshots[grade.lesson], grade),
        waiting=[result for student in term.students for result in student.waiting],
        recurring=sorted(recurring, key=lambda one: (-len(one[1].repeaters), -len(one[1].lessons))),
        hidden={
            at: sorted(each.items(), key=lambda one: -len(one[1])) for at, each in hidden.items()
        },
        similar=similar,
    )


def _graded_submissions(grades: list[FinalGrade]) -> dict[str, list[FinalGrade]]:
    members = defaultdict(list)
    for grade in grades:
        if grade.has_results:
            members[grade.submission].append(grade)
    return members


def _name_and_id(grade: FinalGrade) -> str:
    return f"{grade.person.name} ({grade.student})" if grade.person.name else grade.student


def _for_comparing(
    course: OpenCourse, snapshot: Snapshot, members: list[FinalGrade], verdicts: list[Verdict]
) -> ComparedSubmission:
    own_cells = course.database.own_cells.get(snapshot.lesson.name, members[0].submission) or []
    return ComparedSubmission(
        name=", ".join(map(_name_and_id, members)),
        own_cells=[vars(cell) for cell in own_cells],
        wrong_answers={verdict.exercise for verdict in verdicts if verdict.state == "wrong"},
        groups={snapshot.roster.group_of(member.student) for member in members} - {""},
    )


def _count_mistakes(
    mistakes: dict[str, RecurringMistake], lesson: str, verdicts: list[Verdict], names: list[str]
) -> None:
    for verdict in verdicts:
        for finding in verdict.findings:
            if finding.mistake:
                mistake = mistakes[finding.mistake]
                mistake.exercises[lesson].add(verdict.exercise)
                mistake.message = mistake.message or finding.message
                for name in names:
                    mistake.lessons[name].add(lesson)
