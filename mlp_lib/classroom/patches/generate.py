"""`nbgrader generate_assignment`, made safe to run after students have handed in.

Stock deletes the released folder first, and then refuses any added or removed cell.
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
from ..release import GenerateLesson, refuse_brackets, remembering


class SaveCells(preprocessors.SaveCells):
    """Brings the gradebook's cells into line first, after which stock sees nothing to refuse."""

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
                db.add(added := kind(name=name, notebook=notebook, **new[name]))
                db.add_all(
                    table(cell=added, notebook=s) for table in tables for s in notebook.submissions
                )
        db.commit()


def _refuse_to_lose(row: Grade | Comment, cell: str) -> None:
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
    @default("preprocessors")
    def _with_our_save_cells(self) -> list[type]:
        stock = GenerateAssignment.preprocessors.default()
        return [SaveCells if step is preprocessors.SaveCells else step for step in stock]

    def init_destination(self, assignment_id: str, student_id: str) -> bool:
        if (self._release / assignment_id).exists() and not self.force:
            self.log.info(
                "%s is already released. Add --force to generate it again.", assignment_id
            )
            return False
        self._before[assignment_id] = self._master_cells(assignment_id)
        if assignment_id in self._course.lessons():
            # This syncs the marks while they are still out of today's points.
            grades = by_submission(publish(self._course, assignment_id).grades)
            self._totals[assignment_id] = {s: g.so_far for s, g in grades.items() if g.has_points}
        self._course.gradebook.db.close()
        return True

    def convert_single_notebook(self, notebook_filename: str) -> None:
        from ..solution_checks import require_python  # few commands need the grader

        path = Path(notebook_filename)
        try:
            if path.parent.name not in Grader(config=self.config).leave_to_nbgrader:
                require_python(read_notebook(path), path.stem, path.parent.name)
            super().convert_single_notebook(notebook_filename)
        except CourseError as error:  # or stock would print it as a traceback
            self._refusals.setdefault(path.parent.name, []).append(str(error))

    def start(self) -> None:
        """Generate into a new folder, and copy over the released one only what succeeded."""
        self._release = Path(self.coursedir.root) / self.coursedir.release_directory
        self._before: dict[str, object] = {}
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
                for lesson in self._before:
                    self._release_lesson(lesson, Path(staging, lesson))
            if self._refusals:
                raise CourseError(" ".join(itertools.chain(*self._refusals.values())))

    def _release_lesson(self, lesson: str, staged: Path) -> None:
        changed = self._master_cells(lesson) != self._before[lesson]
        is_whole = any(staged.glob("*.ipynb")) and lesson not in self._refusals
        for name, data in self.withheld.get(lesson, {}).items() if is_whole else ():
            target = self._release / lesson / name  # an earlier release may have put it there
            if target.is_file() and target.read_bytes() == data:
                target.unlink()
        for path in filter(Path.is_file, staged.rglob("*") if is_whole else ()):
            target, data = self._release / lesson / path.relative_to(staged), path.read_bytes()
            data = remembering(data, target) if path.suffix == ".ipynb" else data
            if not target.exists() or target.read_bytes() != data:
                write_atomically(target, data, path.stat().st_mode)
                changed = True
        if lesson in self._totals:
            self._update_grades(lesson, changed)

    def _update_grades(self, lesson: str, has_changed: bool) -> None:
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

    def _master_cells(self, lesson: str) -> object:
        """The checksums cover hidden tests and points."""
        with self._course.open_gradebook() as gradebook:
            notebooks = [n for a in gradebook.assignments if a.name == lesson for n in a.notebooks]
            return {(cell.name, cell.checksum) for n in notebooks for cell in n.source_cells}
