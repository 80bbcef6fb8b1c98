"""Write automatic scores into the gradebook. Manual scores and comments are never touched."""

from collections.abc import Mapping

from nbgrader.api import Comment, Grade, Gradebook, Student, SubmittedAssignment, SubmittedNotebook
from nbgrader.coursedir import CourseDirectory

from ...plumbing.errors import CourseError
from ..read.lesson import Lesson
from ..score.grade import Result
from .layout import only_notebook, step_folder


class LessonGradebook:
    """One lesson's part of the gradebook. Each submission is written in one transaction."""

    def __init__(self, gradebook: Gradebook, lesson: str):
        self._db = gradebook.db
        notebook = only_notebook(gradebook, lesson)
        self._lesson, self._notebook_name = lesson, notebook.name
        self.masters: dict[str, str] = {cell.name: cell.source for cell in notebook.source_cells}
        graded = [*notebook.grade_cells, *notebook.task_cells]
        self.points: dict[str, float] = {cell.name: cell.max_score for cell in graded}
        self._graded = {cell.id: cell.name for cell in graded}
        self._commented = {c.id: c.name for c in [*notebook.solution_cells, *notebook.task_cells]}
        self._assignment_id, self._notebook_id = notebook.assignment_id, notebook.id

    def load_lesson(self, directory: CourseDirectory) -> Lesson:
        """The released notebook, with the gradebook's hidden tests."""
        folder = step_folder(directory, "release", ".", self._lesson)
        mend = f"Run `nbgrader generate_assignment {self._lesson} --force`."
        try:
            lesson = Lesson.load(folder / f"{self._notebook_name}.ipynb", self.masters)
        except CourseError as error:
            raise CourseError(f"{error} {mend}") from None
        if {cell.grade_id: cell.points for cell in lesson.cells if cell.is_graded} != self.points:
            raise CourseError(f"The cells or points in {folder} are not the gradebook's. {mend}")
        return lesson

    def students(self) -> set[str]:
        return {student for (student,) in self._db.query(Student.id)}

    def save(self, student: str, result: Result | None) -> None:
        """With no result, every cell is left for a person to mark."""
        notebook = self._find(student) or self._add(student)
        for name, grade in self._rows(Grade, self._graded, notebook).items():
            grade.auto_score = result.scores[name] if result else None
            grade.needs_manual_grade = grade.auto_score is None and grade.manual_score is None
        for name, comment in self._rows(Comment, self._commented, notebook).items():
            is_blank = result and result.answers.get(name, "") is None
            comment.auto_comment = "No response." if is_blank else None
        self._db.commit()

    def _find(self, student: str) -> SubmittedNotebook | None:
        submissions = self._db.query(SubmittedAssignment)
        submission = submissions.filter_by(
            assignment_id=self._assignment_id, student_id=student
        ).first()
        if submission is None:
            return None
        notebooks = self._db.query(SubmittedNotebook)
        return notebooks.filter_by(notebook_id=self._notebook_id, assignment_id=submission.id).one()

    def _add(self, student: str) -> SubmittedNotebook:
        """As Gradebook.add_submission, which would commit an entry that reads as a 0."""
        if self._db.get(Student, student) is None:
            self._db.add(Student(id=student))
        submission = SubmittedAssignment(assignment_id=self._assignment_id, student_id=student)
        notebook = SubmittedNotebook(notebook_id=self._notebook_id, assignment=submission)
        self._db.add_all([submission, notebook])
        self._db.flush()
        return notebook

    def _rows(self, table: type, cells: Mapping[str, str], notebook: SubmittedNotebook) -> dict:
        """The notebook's Grade or Comment for each cell, by the cell's name, made if missing."""
        query = self._db.query(table).filter_by(notebook_id=notebook.id)
        rows = {row.cell_id: row for row in query.filter(table.cell_id.in_(cells))}  # type: ignore[attr-defined]
        for cell_id in cells.keys() - rows.keys():
            rows[cell_id] = table(cell_id=cell_id, notebook_id=notebook.id)
            self._db.add(rows[cell_id])
        return {cells[cell_id]: row for cell_id, row in rows.items()}
