"""Write automatic scores into the gradebook. Manual scores and comments are never touched."""

from typing import Any

from nbgrader.api import (
    Comment,
    Grade,
    Gradebook,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
    new_uuid,
)
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import bindparam, insert, select, update

from ...plumbing.errors import CourseError
from ..read.lesson import Lesson
from ..score.result import Result
from .layout import cell_name, notebooks_of, step_folder

STUDENTS, SUBMISSIONS = Student.__table__, SubmittedAssignment.__table__
NOTEBOOKS, GRADES, COMMENTS = SubmittedNotebook.__table__, Grade.__table__, Comment.__table__


class LessonGradebook:
    """One lesson's part of the gradebook. Each submission is written in one transaction."""

    def __init__(self, gradebook: Gradebook, lesson: str):
        self._db, self._lesson = gradebook.db, lesson
        notebooks = notebooks_of(gradebook, lesson)
        self._assignment_id = notebooks[0].assignment_id
        self._notebook_ids = [notebook.id for notebook in notebooks]
        self.notebooks: list[str] = [notebook.name for notebook in notebooks]
        # Each cell's text with its hidden tests, and its points: by notebook, and then by grade id.
        self.masters: dict[str, dict[str, str]] = {}
        self._points: dict[str, dict[str, float]] = {}
        # The names of the cells that get a grade, and a comment: by the ids of notebook and cell.
        self._graded: dict[tuple[str, str], str] = {}
        self._commented: dict[tuple[str, str], str] = {}
        for notebook in notebooks:
            graded = [*notebook.grade_cells, *notebook.task_cells]
            self.masters[notebook.name] = {c.name: c.source for c in notebook.source_cells}
            self._points[notebook.name] = {cell.name: cell.max_score for cell in graded}
            commented = [*notebook.solution_cells, *notebook.task_cells]
            for names, cells in ((self._graded, graded), (self._commented, commented)):
                for cell in cells:
                    names[notebook.id, cell.id] = cell_name(
                        notebook.name, cell.name, self.notebooks
                    )

    def load_lessons(self, directory: CourseDirectory) -> list[Lesson]:
        """Return each released notebook, with the gradebook's hidden tests."""
        released, source = (
            step_folder(directory, s, ".", self._lesson) for s in ("release", "source")
        )
        advice = f"Run `nbgrader generate_assignment {self._lesson} --force`."
        lessons = []
        for name in self.notebooks:
            try:
                lesson = Lesson.load(released / f"{name}.ipynb", self.masters[name], source)
            except CourseError as error:
                raise CourseError(f"{error} {advice}") from None
            if {c.grade_id: c.points for c in lesson.cells if c.is_graded} != self._points[name]:
                raise CourseError(
                    f"The cells or points in {released} are not the gradebook's. {advice}"
                )
            lessons.append(lesson)
        return lessons

    def students(self) -> set[str]:
        return {student for (student,) in self._db.query(Student.id)}

    def save(self, student: str, result: Result | None) -> None:
        """Write a student's automatic scores. With no result, all is left for a person to mark."""
        notebooks = self._submitted_notebooks(student)
        grades, comments = {}, {}
        for (notebook, cell), name in self._graded.items():
            score = result.scores[name] if result else None
            grades[notebooks[notebook], cell] = {
                "auto_score": score,
                "needs_manual_grade": score is None,
            }
        for (notebook, cell), name in self._commented.items():
            is_blank = result and result.answers.get(name, "") is None
            comments[notebooks[notebook], cell] = {
                "auto_comment": "No response." if is_blank else None
            }
        self._write(GRADES, grades)
        self._write(COMMENTS, comments)
        self._db.commit()

    def _submitted_notebooks(self, student: str) -> dict[str, str]:
        """Return the ids of a student's submitted notebooks, by the ids of the lesson's.

        Missing rows are added, but not committed. Gradebook.add_submission would commit an entry
        that reads as a 0.
        """
        db, found = self._db, {}
        is_theirs = SUBMISSIONS.c.student_id == student
        submission = db.scalar(
            select(SUBMISSIONS.c.id).where(
                is_theirs, SUBMISSIONS.c.assignment_id == self._assignment_id
            )
        )
        if submission:
            query = select(NOTEBOOKS.c.notebook_id, NOTEBOOKS.c.id)
            found = dict(db.execute(query.where(NOTEBOOKS.c.assignment_id == submission)).all())
        else:
            submission = new_uuid()
            if db.scalar(select(STUDENTS.c.id).where(STUDENTS.c.id == student)) is None:
                db.execute(insert(STUDENTS), {"id": student})
            row = {"id": submission, "assignment_id": self._assignment_id, "student_id": student}
            db.execute(insert(SUBMISSIONS), row)
        for notebook in self._notebook_ids:
            if notebook not in found:
                found[notebook] = new_uuid()
                row = {"id": found[notebook], "notebook_id": notebook, "assignment_id": submission}
                db.execute(insert(NOTEBOOKS), row)
        return found

    def _write(self, table: Any, values: dict[tuple[str, str], dict[str, Any]]) -> None:
        """Update or add a row for each cell. `values` is by submitted notebook and cell."""
        query = select(table.c.notebook_id, table.c.cell_id, table.c.id)
        query = query.where(table.c.notebook_id.in_({notebook for notebook, _ in values}))
        rows = {(notebook, cell): row for notebook, cell, row in self._db.execute(query)}
        changed, added = [], []
        for (notebook, cell), columns in values.items():
            if (notebook, cell) in rows:
                changed.append(columns | {"row": rows[notebook, cell]})
            else:
                added.append(columns | {"notebook_id": notebook, "cell_id": cell})
        if changed:
            self._db.execute(update(table).where(table.c.id == bindparam("row")), changed)
        if added:
            self._db.execute(insert(table), added)
