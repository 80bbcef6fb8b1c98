"""What runs in place of nbgrader's Autograde, from the command line and from Formgrader."""

from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde
from nbgrader.converters.base import NbGraderException
from traitlets.log import get_logger

from ..errors import CourseError
from .in_nbgrader import stock_settings
from .in_nbgrader.layout import course_lock, lessons_matching, reported_by, student_folders
from .in_nbgrader.settings import Grader
from .in_nbgrader.store import Store
from .run.sandbox.client import Mode, Sandbox

CONFIG_FAILED = (
    "Nothing was graded: nbgrader_config.py did not load in full, or sets no c.Grader.seed. Mend "
    "the error shown above, or move the file away and run `mlp-course init .` for a new one."
)


class RefuseStockGrading(NotebookExporter):
    """nbgrader only logs a broken nbgrader_config.py, and then grades as stock, unconfined.

    nbgrader_config.json, which still loads, names this as stock's exporter. Ours has none.
    """

    def __init__(self, **_: Any) -> None:
        get_logger().error(CONFIG_FAILED)
        raise NbGraderException(CONFIG_FAILED)


class CourseAutograde(Autograde):
    def start(self) -> None:
        with reported_by(self.log):
            if waiting := self._grade_lessons(self._settings()):
                raise CourseError(f"Needing attention, for the reasons above: {waiting}.")

    def _settings(self) -> Grader:
        settings = Grader(parent=self)
        if settings.seed < 0:
            raise CourseError(CONFIG_FAILED)
        stock_settings.refuse_unused(self.config, stock_settings.FOR_AUTOGRADE)
        if not settings.confine:
            self.log.warning("Grader.confine is off: students' code runs with your rights.")
        return settings

    def _grade_lessons(self, settings: Grader) -> int:
        directory = self.coursedir
        mode: Mode = "landlock" if settings.confine else "unconfined"
        with (
            course_lock(Path(directory.root), self.log.warning),
            Gradebook(directory.db_url, directory.course_id) as gradebook,
            Store(Path(directory.root)) as store,
            # Started first, so that it loads MXNet while this process does.
            Sandbox(settings.workers, settings.limits, mode, self._secrets()) as sandbox,
        ):
            lessons = lessons_matching(gradebook, directory.assignment_id)
            handed_in = [n for n in lessons if student_folders(directory, "submitted", n)]
            if not handed_in:
                where = self._format_source(directory.assignment_id, directory.student_id)
                raise CourseError(f"Nothing has been handed in: there is no {where}.")
            return sum(self._grade(name, settings, gradebook, store, sandbox) for name in handed_in)

    def _secrets(self) -> list[Path]:
        steps = ("source", "submitted", "autograded", "feedback")
        root = Path(self.coursedir.root)
        return [
            root,
            root / "nbgrader_config.py",
            *(root / getattr(self.coursedir, f"{step}_directory") for step in steps),
        ]

    def _grade(
        self, name: str, settings: Grader, gradebook: Gradebook, store: Store, sandbox: Sandbox
    ) -> int:
        # Not at the top: every nbgrader command imports this file, and these import MXNet.
        from .in_nbgrader.class_run import ClassRun
        from .in_nbgrader.gradebook import Records

        records, mode = Records(gradebook, name), int(str(self.permissions), 8)
        rules = stock_settings.file_rules(self.config, self.coursedir, name)
        run = ClassRun(name, self.coursedir, settings, records, store, self.log, mode, rules)
        if not fnmatch(run.lesson.name, self.coursedir.notebook_id):
            raise CourseError(f"{name} has no notebook {self.coursedir.notebook_id}.")
        folders = student_folders(self.coursedir, "submitted", name)
        due = folders if self.force else run.stale(folders)
        run.summary.unchanged = len(folders) - len(due)
        if due:
            sandbox.require_working()
            self.notebooks = [str(p) for f in due.values() for p in sorted(f.glob("*.ipynb"))]
            self.run_pre_convert_hook()
            run.grade_all(due, sandbox, None if self.create_student else records.students())
            self.run_post_convert_hook()
        self.log.info("%s", run.summary)
        return run.summary.needing_attention
