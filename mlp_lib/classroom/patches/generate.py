"""`nbgrader generate_assignment`, made safe to run after students have handed in.

nbgrader's own deletes the released folder first, and then refuses any added or removed cell.
"""

import itertools
import tempfile
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.api import Comment, Grade, GradeCell, MissingEntry, SolutionCell, SourceCell, TaskCell
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import temp_attrs
from traitlets import default

from ... import own_exercises
from ...grading.in_nbgrader.layout import reported_by
from ...grading.in_nbgrader.settings import Grader
from ...notebook.reading import read_notebook
from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ..course import Course
from ..database.snapshot import take_snapshot
from ..grades.final import by_submission
from ..opening import open_course
from ..publishing import publish
from ..release import GenerateLesson, refuse_brackets, with_earlier_cells_noted


class SaveCells(preprocessors.SaveCells):
    """nbgrader's SaveCells, which also checks the solution and allows cells to come and go.

    It brings the gradebook's cells into line first, after which nbgrader sees nothing to refuse.
    """

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        from ..solution_checks import oddities, require_full_marks  # few commands need the grader

        source = Path(resources["metadata"]["path"], f"{resources['metadata']['name']}.ipynb")
        if source.parent.name not in Grader(config=self.config).leave_to_nbgrader:
            lesson = require_full_marks(nb, source, CourseDirectory(config=self.config))
            for text in oddities(lesson):
                self.log.warning("%s", text)
        return super().preprocess(nb, resources)

    def _create_notebook(self, nb: NotebookNode) -> None:
        try:
            notebook = self.gradebook.find_notebook(self.notebook_id, self.assignment_id)
        except MissingEntry:
            notebook = None
        if notebook and notebook.submissions:
            self._reconcile(notebook)
        super()._create_notebook(nb)

    def _reconcile(self, notebook: Any) -> None:
        """Add and delete the gradebook's cells, and each submission's rows, to match the lesson."""
        kinds = [
            (GradeCell, notebook.grade_cells, self.new_grade_cells, [Grade]),
            (SolutionCell, notebook.solution_cells, self.new_solution_cells, [Comment]),
            (TaskCell, notebook.task_cells, self.new_task_cells, [Grade, Comment]),
            (SourceCell, list(notebook.source_cells), self.new_source_cells, []),
        ]
        db = self.gradebook.db
        for kind, old, new, tables in kinds:
            for cell in (cell for cell in old if cell.name not in new):
                for table in tables:
                    for row in db.query(table).filter_by(cell_id=cell.id):
                        _refuse_to_lose(row, cell.name)
                        db.delete(row)
                db.delete(cell)
            for name in new.keys() - {cell.name for cell in old}:
                added = kind(name=name, notebook=notebook, **new[name])
                db.add(added)
                db.add_all(
                    table(cell=added, notebook=s) for table in tables for s in notebook.submissions
                )
        db.commit()


def _refuse_to_lose(row: Grade | Comment, cell: str) -> None:
    """Raise CourseError if a row that is about to be deleted holds a marker's work."""
    if isinstance(row, Grade):
        is_manual = row.manual_score is not None or row.extra_credit
    else:
        is_manual = row.manual_comment
    if is_manual:
        raise CourseError(
            f"The cell {cell} has manual grades or comments, which removing or renaming it would "
            "lose. Put it back, or clear them in Formgrader first."
        )


class CourseGenerateAssignment(GenerateLesson):
    """`nbgrader generate_assignment`, which replaces a released lesson only on success."""

    @default("preprocessors")
    def _with_our_save_cells(self) -> list[type]:
        stock = GenerateAssignment.preprocessors.default()
        return [SaveCells if step is preprocessors.SaveCells else step for step in stock]

    def init_destination(self, assignment_id: str, student_id: str) -> bool:
        """Return whether to generate a lesson, and if so note its cells and totals as they are.

        nbgrader calls this before each lesson.
        """
        if (self._release / assignment_id).exists() and not self.force:
            self.log.info(
                "%s is already released. Add --force to generate it again.", assignment_id
            )
            return False
        self._checksums_before[assignment_id] = self._cell_checksums(assignment_id)
        if assignment_id in self._course.lessons():
            # Publishing syncs the marks, before the new release can change their maxima.
            grades = by_submission(publish(self._course, assignment_id).grades)
            self._totals[assignment_id] = {
                s: g.after_penalty for s, g in grades.items() if g.has_points
            }
        self._course.gradebook.db.close()
        return True

    def convert_single_notebook(self, notebook_filename: str) -> None:
        from ..solution_checks import require_python  # few commands need the grader

        path = Path(notebook_filename)
        try:
            if path.parent.name not in Grader(config=self.config).leave_to_nbgrader:
                require_python(read_notebook(path), path.stem, path.parent.name)
            super().convert_single_notebook(notebook_filename)
        except CourseError as error:  # or nbgrader would print it as a traceback
            self._refusals.setdefault(path.parent.name, []).append(str(error))

    def start(self) -> None:
        """Generate into a new folder, and copy over the released one only what succeeded."""
        self._release = Path(self.coursedir.root) / self.coursedir.release_directory
        self._checksums_before: dict[str, object] = {}
        self._totals: dict[str, dict[str, float]] = {}
        self._refusals: dict[str, list[str]] = {}  # by lesson
        with (
            reported_by(self.log),
            open_course(Course(self.coursedir), self.log.warning) as self._course,
            tempfile.TemporaryDirectory() as staging,
        ):
            refuse_brackets(self._course.root)
            own_exercises.use(self._course.root)
            try:
                with temp_attrs(self.coursedir, release_directory=staging):
                    super().start()
            finally:
                for lesson in self._checksums_before:
                    self._release_lesson(lesson, Path(staging, lesson))
            if self._refusals:
                raise CourseError(" ".join(itertools.chain(*self._refusals.values())))

    def _release_lesson(self, lesson: str, staged: Path) -> None:
        """Release a lesson if it was generated in full, and bring its grades up to date."""
        changed = self._cell_checksums(lesson) != self._checksums_before[lesson]
        was_generated = any(staged.glob("*.ipynb")) and lesson not in self._refusals
        if was_generated:
            self._remove_withheld_files(lesson)
            if self._copy_to_release(lesson, staged):
                changed = True
        if lesson in self._totals:
            self._update_grades(lesson, changed)

    def _remove_withheld_files(self, lesson: str) -> None:
        """Remove the files that students must not get, if an earlier release put them there."""
        for name, data in self.withheld.get(lesson, {}).items():
            target = self._release / lesson / name
            if target.is_file() and target.read_bytes() == data:
                target.unlink()

    def _copy_to_release(self, lesson: str, staged: Path) -> bool:
        """Copy the generated files that differ from those released. Return whether any did."""
        changed = False
        for path in filter(Path.is_file, staged.rglob("*")):
            target, data = self._release / lesson / path.relative_to(staged), path.read_bytes()
            if path.suffix == ".ipynb":
                data = with_earlier_cells_noted(data, target)
            if not target.exists() or target.read_bytes() != data:
                write_atomically(target, data, path.stat().st_mode)
                changed = True
        return changed

    def _update_grades(self, lesson: str, has_changed: bool) -> None:
        """Mark the results for a regrade if the lesson has changed, and take in its rubric."""
        from ..actions.regrading import expire_results  # few commands need the grader
        from ..marking.merging import merge, rubric_warnings

        course = self._course
        course.gradebook.db.close()  # nbgrader has written through its own connection
        if lesson not in course.lessons():
            return
        if has_changed and expire_results(course, lesson, self._totals[lesson]):
            self.log.warning("%s changed. Run `nbgrader autograde %s` to regrade.", lesson, lesson)
        snapshot = take_snapshot(course, lesson)
        news = merge(course, snapshot).rubric_news if snapshot.edits.has_rubric else []
        for line in [*news, *rubric_warnings(publish(course, lesson).snapshot)]:
            self.log.warning("%s", line)

    def _cell_checksums(self, lesson: str) -> object:
        """Return the name and checksum of each cell.

        The checksums cover hidden tests and points.
        """
        with self._course.open_gradebook() as gradebook:
            notebooks = [n for a in gradebook.assignments if a.name == lesson for n in a.notebooks]
            return {(cell.name, cell.checksum) for n in notebooks for cell in n.source_cells}
