"""Move answers and verdicts to the database from autograded/, where formats 1 and 2 kept them."""

import json
import re

from ...grading.in_nbgrader.graded_cells import GradedCell, Passage, question_asked
from ...notebook.cell import Cell
from ...notebook.document import Notebook
from ...plumbing.syllabus import METADATA_KEY
from ..database import schema
from ..database.answers import store_answers
from ..database.gradebook import LessonInfo
from ..database.open_course import OpenCourse


def move_to_database(course: OpenCourse, lesson: LessonInfo, submission: str) -> list[GradedCell]:
    """Store what a graded notebook holds, and return its cells: none, if it is gone or damaged."""
    path = course.folder("autograded", submission, lesson.name) / f"{lesson.notebooks[0]}.ipynb"
    try:
        notebook = Notebook.of(json.loads(path.read_bytes()))
        cells = []
        for cell, above in zip(notebook.cells, [None, *notebook.cells], strict=False):
            if graded := _graded_cell(cell, above):
                cells.append(graded)
        own = schema.OWN_CELL.load(notebook.course_metadata.get("own_cells", []))
    except (OSError, ValueError, KeyError, TypeError):
        return []
    store_answers(course.database, lesson.name, submission, cells, own)
    return cells


def _graded_cell(cell: Cell, above: Cell | None) -> GradedCell | None:
    """Return what a cell of a graded notebook records, or None if it is no answer or test."""
    if not cell.is_graded and not cell.is_answer:
        return None
    stored = cell.metadata.get(METADATA_KEY, {})
    return GradedCell(
        cell.grade_id,
        cell.is_answer,
        cell.is_code,
        cell.points if cell.is_graded else None,
        question_asked(cell, above, {}),
        Passage(stored["answer"], _pictures(cell), cell.is_code) if "answer" in stored else None,
        stored.get("proper"),
        schema.VERDICT.load(stored.get("verdicts", [])),
        stored.get("output", ""),
        is_task=cell.is_task,
    )


def _pictures(answer: Cell) -> list[str]:
    """Return the sources of an answer's pictures.

    They were written as HTML: after a written answer, and as the output of code.
    """
    html = [output["data"].get("text/html", "") for output in answer.outputs]
    if not answer.is_code:
        html.insert(0, answer.source)
    return re.findall(r'<img src="([^"]*)"', "".join("".join(part) for part in html))
