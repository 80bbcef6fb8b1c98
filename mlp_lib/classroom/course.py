"""A course folder, as its nbgrader configuration describes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, JSONFileConfigLoader, PyFileConfigLoader

from ..grading.in_nbgrader.layout import step_folder
from ..plumbing.errors import CourseError

CONFIG = "nbgrader_config.py"
LOADERS = {".py": PyFileConfigLoader, ".json": JSONFileConfigLoader}


def read_config(folders: Sequence[str | Path]) -> Config:
    """Read the Jupyter and nbgrader configuration in these folders, as nbgrader does.

    Where the folders disagree, the first one wins.
    """
    config = Config()
    names = [stem + suffix for stem in ("jupyter_config", "nbgrader_config") for suffix in LOADERS]
    for path in (Path(folder, name) for name in names for folder in reversed(folders)):
        try:
            if path.is_file():
                config.merge(LOADERS[path.suffix](path.name, str(path.parent)).load_config())
        except Exception as error:  # the file is the instructor's own Python
            raise CourseError(f"{path} failed to load: {type(error).__name__}: {error}") from None
    return config


@dataclass(frozen=True)
class Course:
    """A course folder: where its files and its gradebook are. See also `OpenCourse`."""

    directory: CourseDirectory

    @classmethod
    def load(cls, root: Path) -> "Course":
        """Return the course whose nbgrader_config.py is in `root`, or raise CourseError."""
        if not (root / CONFIG).is_file():
            raise CourseError(
                f"There is no {CONFIG} here. Run this in the folder that `mlp-course init` made."
            )
        return cls(CourseDirectory(config=read_config([root.resolve(), *jupyter_config_path()])))

    @property
    def root(self) -> Path:
        return Path(self.directory.root)

    def folder(self, step: str, student: str, lesson: str) -> Path:
        """Return the folder for one of nbgrader's steps, such as submitted/STUDENT/LESSON."""
        return step_folder(self.directory, step, student, lesson)

    def notebooks(self, step: str, lesson: str, names: list[str]) -> list[Path]:
        """Return the paths of the named notebooks that exist. `step` is "source" or "release"."""
        paths = [self.folder(step, ".", lesson) / f"{name}.ipynb" for name in names]
        return [path for path in paths if path.is_file()]

    def open_gradebook(self) -> Gradebook:
        return Gradebook(self.directory.db_url, self.directory.course_id)
