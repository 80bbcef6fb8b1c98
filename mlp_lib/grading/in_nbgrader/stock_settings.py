"""nbgrader's own settings. Each one either works here as it documents, or is refused."""

import re
from collections.abc import Iterator, Mapping

from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from ...plumbing.errors import CourseError
from ..read.folder import FileRules
from .settings import Grader

NO_KERNEL = "Students' code runs confined, with no kernel. Set its limits with c.Grader."
NO_PIPELINE = "The course grades without nbgrader's preprocessors."
OWN_PAGES = "The course writes feedback pages of its own."
LATE = "The course would not apply nbgrader's late plug-in. Set a policy with `mlp-course late`."
# The values that the course itself sets, or nbgrader does.
NOT_THE_INSTRUCTORS = re.compile(r"RefuseStockGrading$|^feedback$|server_extensions.formgrader")

# The settings that would have no effect, by section or by section.name, each with the reason.
FOR_AUTOGRADE = {
    **dict.fromkeys(["Execute", "ExecutePreprocessor", "NotebookClient"], NO_KERNEL),
    **dict.fromkeys(["LateSubmissionPlugin", "AssignLatePenalties"], LATE),
    **dict.fromkeys(["DeduplicateIds", "OverwriteCells", "OverwriteKernelspec"], NO_PIPELINE),
    **dict.fromkeys(["LimitOutput", "SaveAutoGrades", "ClearMetadataPreprocessor"], NO_PIPELINE),
    **dict.fromkeys(["Preprocessor.enabled", "NbGraderPreprocessor.enabled"], NO_PIPELINE),
    "Autograde.sanitize_preprocessors": NO_PIPELINE,
    "Autograde.autograde_preprocessors": NO_PIPELINE,
    "Autograde.exporter_class": NO_PIPELINE,
}
FOR_FEEDBACK = dict.fromkeys(
    [
        *("GenerateFeedback.preprocessors", "GenerateFeedback.exporter_class", "GetGrades"),
        *("HTMLExporter", "TemplateExporter", "CSSHTMLHeaderPreprocessor"),
    ],
    OWN_PAGES,
)


def for_autograde(settings: Grader) -> Mapping[str, str]:
    """Return the settings that `nbgrader autograde` would not use, each with the reason.

    The kernel's and the preprocessors' settings do work if an assignment is left to nbgrader.
    """
    if settings.leave_to_nbgrader:
        return {name: why for name, why in FOR_AUTOGRADE.items() if why == LATE}
    return FOR_AUTOGRADE


def refuse_unused(config: Config, unused: Mapping[str, str]) -> None:
    """Raise CourseError if the instructor has set any of the `unused` settings."""
    refusals = []
    for path, value in _settings(config):
        keys = [".".join(path), *path[:-1]]
        reason = next(filter(None, map(unused.get, keys)), None)
        if reason and not NOT_THE_INSTRUCTORS.search(str(value)):
            refusals.append(f"c.{keys[0]} would have no effect. {reason}")
    if refusals:
        raise CourseError(f"{' '.join(refusals)} Take that out of the configuration or command.")


def _settings(config: Config, *path: str) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield each setting's path and value. Sections nest, as in c.Autograde.Execute.timeout."""
    for name, value in config.items():
        if isinstance(value, Config):
            yield from _settings(value, *path, name)
        else:
            yield (*path, name), value


def file_rules(config: Config, directory: CourseDirectory, lesson: str) -> FileRules:
    """Return nbgrader's settings for the files beside a lesson's notebook."""
    kept = Autograde(config=config, coursedir=directory).exclude_overwriting.get(lesson, [])
    return FileRules(directory.ignore, directory.include, directory.max_file_size, kept)
