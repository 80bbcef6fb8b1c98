"""What a course's nbgrader_config.py calls."""

from pathlib import Path

from traitlets.config import Config


def install(config: Config, config_file: str) -> None:
    root = Path(config_file).resolve().parent
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.release_directory = "lessons"
    has_references = (root / "solutions").is_dir()
    config.CourseDirectory.source_directory = "solutions" if has_references else "source"
