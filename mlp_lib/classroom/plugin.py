"""What a course's nbgrader_config.py calls."""

from pathlib import Path

from nbgrader.apps import api, autogradeapp
from traitlets.config import Config

from ..grading.autograde import CourseAutograde


def install(config: Config, config_file: str) -> None:
    root = Path(config_file).resolve().parent
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.release_directory = "lessons"
    has_references = (root / "solutions").is_dir()
    config.CourseDirectory.source_directory = "solutions" if has_references else "source"
    # nbgrader has no setting for its converter classes, so they are rebound where it looks for
    # them: in each command's module, and in the API that Formgrader's buttons call.
    autogradeapp.Autograde = api.Autograde = CourseAutograde
