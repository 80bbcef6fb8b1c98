"""What is added to a submission's page in Formgrader, for the marker's eyes alone."""

from collections.abc import Mapping
from typing import TypeVar

from ...grading.in_nbgrader.layout import cell_name
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.choices import explain_holds
from ..grades.final import FinalGrade
from ..grades.listing import remark_on
from ..marking.model_answers import read_model_answers
from .render import render

Value = TypeVar("Value")


def notes_for_marker(
    course: OpenCourse,
    snapshot: Snapshot,
    submission: str,
    notebook: str,
    members: list[FinalGrade],
) -> str:
    """Return HTML with the holds, the model answers, and what the hidden tests said."""
    lesson = snapshot.lesson
    cells = course.database.graded_cells.get(lesson.name, submission) or []
    prefix = cell_name(notebook, "", lesson.notebooks)

    def in_this_notebook(by_cell: Mapping[str, Value]) -> dict[str, Value]:
        return {n.removeprefix(prefix): one for n, one in by_cell.items() if n.startswith(prefix)}

    return render(
        "notes.html",
        lesson=lesson.name,
        members=[(grade, explain_holds(snapshot, grade)) for grade in members],
        remark_on=remark_on,
        models=in_this_notebook(read_model_answers(course, lesson)),
        answers=in_this_notebook({cell.name: cell.answer for cell in cells}),
        hidden=in_this_notebook(snapshot.result_of(submission).hidden_outputs),
    )
