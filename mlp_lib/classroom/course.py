"""A course folder, as its nbgrader configuration describes it."""

from dataclasses import dataclass
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import PyFileConfigLoader

from ..errors import CourseError
from ..grading.in_nbgrader.layout import step_folder

CONFIG = "nbgrader_config.py"


@dataclass(frozen=True)
class Course:
    directory: CourseDirectory

    @classmethod
    def load(cls, root: Path) -> "Course":
        if not (root / CONFIG).is_file():
            raise CourseError(
                f"There is no {CONFIG} here. Run this in the folder that `mlp-course init` made."
            )
        try:
            config = PyFileConfigLoader(CONFIG, str(root.resolve())).load_config()
        except Exception as error:  # the file is the instructor's own Python
            raise CourseError(f"{CONFIG} failed to load: {type(error).__name__}: {error}") from None
        return cls(CourseDirectory(config=config))

    @property
    def root(self) -> Path:
        return Path(self.directory.root)

    def folder(self, step: str, student: str, lesson: str) -> Path:
        return step_folder(self.directory, step, student, lesson)

    def gradebook(self) -> Gradebook:
        return Gradebook(self.directory.db_url, self.directory.course_id)
