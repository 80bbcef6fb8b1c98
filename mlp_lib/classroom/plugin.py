"""What a course's nbgrader_config.py calls."""

from pathlib import Path

from nbgrader.apps import api, autogradeapp, generateassignmentapp, generatefeedbackapp
from traitlets.config import Config

from ..grading.autograde import CourseAutograde
from .exporting import CourseExport
from .feedback import CourseFeedback, ReleaseFeedback
from .regenerate import CourseGenerateAssignment


def install(config: Config, config_file: str) -> None:
    root = Path(config_file).resolve().parent
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.release_directory = "lessons"
    has_references = (root / "solutions").is_dir()
    config.CourseDirectory.source_directory = "solutions" if has_references else "source"
    config.ExportApp.plugin_class = CourseExport
    config.ExchangeFactory.release_feedback = ReleaseFeedback
    # nbgrader has no setting for its converter classes, so they are rebound where it looks for
    # them: in each command's module, and in the API that Formgrader's buttons call.
    autogradeapp.Autograde = api.Autograde = CourseAutograde
    generatefeedbackapp.GenerateFeedback = api.GenerateFeedback = CourseFeedback
    generateassignmentapp.GenerateAssignment = api.GenerateAssignment = CourseGenerateAssignment
