"""The entry point that a course's nbgrader_config.py calls, to set nbgrader up."""

import contextlib
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from sqlalchemy.engine import URL, make_url
from traitlets.config import Config

from .. import own_exercises
from ..plumbing import surroundings
from .course import read_config
from .export.nbgrader_plugin import CourseExport
from .patches.feedback import ReleaseFeedback
from .patches.install import install_patches


def install(config: Config, config_file: str) -> None:
    """Make nbgrader treat the folder of `config_file` as an mlp-course course."""
    root = Path(config_file).resolve().parent
    with contextlib.suppress(OSError):  # a container's home may be read-only
        surroundings.trust(root)  # this user is running its nbgrader_config.py
    own_exercises.use(root)
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.release_directory = "lessons"
    has_solutions = (root / "solutions").is_dir()
    config.CourseDirectory.source_directory = "solutions" if has_solutions else "source"
    _escape_database_address(config, root / "gradebook.db")
    config.ExportApp.plugin_class = CourseExport
    config.ExchangeFactory.release_feedback = ReleaseFeedback
    install_patches()


def _escape_database_address(config: Config, path: Path) -> None:
    """Set the gradebook's URL explicitly, if its path has characters that need escaping.

    nbgrader puts the path into a URL as it is, where `?` and `%` mean something else.
    """
    if make_url(f"sqlite:///{path}").database != str(path):
        users_url = read_config(jupyter_config_path()).CourseDirectory.get("db_url")
        config.CourseDirectory.db_url = users_url or str(URL.create("sqlite", database=str(path)))
