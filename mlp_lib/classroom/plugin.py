"""What a course's nbgrader_config.py calls."""

import sys
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from nbgrader.apps import api, autogradeapp, generateassignmentapp, generatefeedbackapp
from nbgrader.utils import capture_log
from sqlalchemy.engine import URL, make_url
from traitlets.config import Config

from .. import own_exercises
from .course import read_config
from .plugins import formgrader_api, times
from .plugins.autograde import CourseAutograde
from .plugins.export import CourseExport
from .plugins.feedback import CourseFeedback, ReleaseFeedback
from .plugins.generate import CourseGenerateAssignment


def install(config: Config, config_file: str) -> None:
    root = Path(config_file).resolve().parent
    own_exercises.use(root)
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.release_directory = "lessons"
    has_references = (root / "solutions").is_dir()
    config.CourseDirectory.source_directory = "solutions" if has_references else "source"
    _mend_database_address(config, root / "gradebook.db")
    config.ExportApp.plugin_class = CourseExport
    config.ExchangeFactory.release_feedback = ReleaseFeedback
    # nbgrader has no setting for its converter classes, so they are rebound where it looks for
    # them: in each command's module, and in the API that Formgrader's buttons call.
    autogradeapp.Autograde = api.Autograde = CourseAutograde
    generatefeedbackapp.GenerateFeedback = api.GenerateFeedback = CourseFeedback
    generateassignmentapp.GenerateAssignment = api.GenerateAssignment = CourseGenerateAssignment
    api.capture_log = _capture_log
    times.install()
    formgrader_api.install()
    if "nbgrader.server_extensions.formgrader" in sys.modules:  # no command needs the server
        from .plugins import formgrader_handlers

        formgrader_handlers.install()


def _mend_database_address(config: Config, path: Path) -> None:
    """nbgrader puts the path into a URL as it is, where `?` and `%` mean something else."""
    if make_url(f"sqlite:///{path}").database != str(path):
        users = read_config(jupyter_config_path()).CourseDirectory.get("db_url")
        config.CourseDirectory.db_url = users or str(URL.create("sqlite", database=str(path)))


def _capture_log(converter: Any, *args: Any) -> dict[str, Any]:
    """A refusal has said all in the log. Formgrader would add its traceback."""
    result = capture_log(converter, *args)
    if "NbGraderException: " in result.get("error", "") and "log" in result:
        del result["error"]
    return result
