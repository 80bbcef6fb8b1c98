"""`mlp-course score`: a person's decision on what grading held."""

from datetime import UTC, datetime

from ..errors import CourseError
from ..grading.in_nbgrader.layout import course_lock
from ..grading.in_nbgrader.store import Store
from .course import Course
from .final_grades import FinalGrade, final_grades


def held(course: Course, lesson: str) -> dict[str, str]:
    """Each one's score so far and the reasons, or else why there is no score to accept."""
    with Store(course.root) as store:
        reasons = store.holds(lesson)
    return {
        grade.student: " ".join([_score(grade), *reasons[grade.student]])
        if grade.cells
        else grade.note
        for grade in final_grades(course, lesson)
        if grade.student in reasons
    }


def settle(course: Course, lesson: str, student: str | None, accept: bool) -> dict[str, str]:
    """For one student, or for all. Returns the scores of those whom it changed."""
    with course_lock(course.root, print), Store(course.root) as store:
        grades = _grades_of(course, lesson, student)
        open_to_it = store.holds(lesson, accepted=not accept)
        # One who has handed in again has no score to decide on.
        chosen = [grade for grade in grades if grade.student in open_to_it and grade.cells]
        if student and not chosen:
            is_so = student in store.holds(lesson, accepted=accept) and grades[0].cells
            already = "was already accepted" if accept else "is still held"
            state = f"has no hold to settle: {grades[0].state}. {grades[0].note}".strip()
            raise CourseError(f"{student} {f'{already}.' if is_so else state}")
        store.accept(lesson, [g.student for g in chosen], datetime.now(UTC) if accept else None)
    return {grade.student: _score(grade) for grade in chosen}


def _grades_of(course: Course, lesson: str, student: str | None) -> list[FinalGrade]:
    grades = [grade for grade in final_grades(course, lesson) if student in (None, grade.student)]
    if student and not grades:
        raise CourseError(f"No student has the id {student}.")
    return grades


def _score(grade: FinalGrade) -> str:
    return f"{grade.earned:g} of {grade.max_score:g}."
