"""What is added to a submission's page in Formgrader, for the marker's eyes alone."""

from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.choices import explain_holds
from ..grades.final import FinalGrade
from ..grades.listing import remark_on
from ..marking.model_answers import read_model_answers
from .render import render


def notes_for_marker(
    course: OpenCourse, snapshot: Snapshot, submission: str, members: list[FinalGrade]
) -> str:
    """Return HTML with the holds, the model answers, and what the hidden tests said."""
    lesson = snapshot.lesson
    cells = course.database.graded_cells.get(lesson.name, submission) or []
    return render(
        "notes.html",
        lesson=lesson.name,
        members=[(grade, explain_holds(snapshot, grade)) for grade in members],
        remark_on=remark_on,
        models=read_model_answers(course, lesson),
        answers={cell.name: cell.answer for cell in cells},
        hidden=snapshot.result_of(submission).hidden_outputs,
    )
