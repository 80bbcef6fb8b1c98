"""Build Gradescope's autograder zip. run.py is the program that it runs."""

import importlib.metadata
import json
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...grading.in_nbgrader import stock_settings
from ...grading.in_nbgrader.gradebook import LessonGradebook
from ...grading.in_nbgrader.settings import Grader
from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ...plumbing.syllabus import lesson_paths
from ..bundling import package_files, zipped
from ..course import Course
from ..outputs import refuse_to_overwrite
from ..solution_checks import require_sound_exercises

TEMPLATES = Path(__file__).parent / "templates"
GRADER_MB = 368  # how much of the container's memory the grader itself needs
SPARE_SECONDS = 30  # for starting, and for writing the results


def build_zip(course: Course, name: str, out: Path, memory_mb: int, minutes: int) -> None:
    """Write the autograder zip for the lesson `name`.

    `memory_mb` and `minutes` are what the assignment has on Gradescope.
    """
    refuse_to_overwrite(out, _is_an_autograder, "autograder zip")
    settings = Grader(config=course.directory.config)
    stock_settings.refuse_unused(course.directory.config, stock_settings.FOR_AUTOGRADE)
    with course.open_gradebook() as gradebook:
        records = LessonGradebook(gradebook, name)
    if len(records.notebooks) > 1 or name in settings.leave_to_nbgrader:
        raise CourseError(
            f"The autograder for Gradescope takes one Python notebook, which {name} is not."
        )
    (lesson,) = records.load_lessons(course.directory)
    require_sound_exercises(lesson, name, course.directory)
    limits = settings.limits
    if memory_mb - GRADER_MB < limits.memory_mb:
        limits = replace(limits, resident_mb=memory_mb - GRADER_MB)
    job: dict[str, Any] = {
        "notebook": lesson.name,
        "seconds": 60 * minutes - SPARE_SECONDS,
        "masters": records.masters[lesson.name],
        "limits": {name: value for name, value in vars(limits).items() if value},
    }
    rules = stock_settings.file_rules(course.directory.config, course.directory, name)
    job |= {"seed": max(settings.seed, 0), "files": vars(rules)}
    released = course.folder("release", ".", name) / f"{lesson.name}.ipynb"
    files = {
        "grader.json": json.dumps(job).encode(),
        f"lesson/{released.name}": released.read_bytes(),
        **{f"lesson/{path}": data for path, data in lesson.support.for_all.items()},
        **{f"hidden/{path}": data for path, data in lesson.support.for_hidden_tests.items()},
        **{script: (TEMPLATES / script).read_bytes() for script in ("setup.sh", "run_autograder")},
        **_requirements(),
        # An editable install keeps these beside the package. Grading must know their cells.
        **{f"mlp_lib/lessons/{n}/{p.name}": p.read_bytes() for n, p in lesson_paths().items()},
    }
    files = package_files(lesson.exercises) | files
    write_atomically(out, zipped(files))


def _is_an_autograder(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "grader.json").exists()


def _requirements() -> dict[str, bytes]:
    """Return the files that pin Python and the package's needs to the versions installed here."""
    names = {found.name for found in importlib.metadata.distributions()} - {"mlp-course"}
    pins = {f"{name}=={importlib.metadata.version(name)}" for name in names}
    needs = importlib.metadata.requires("mlp-course") or []
    return {
        "python-version.txt": sysconfig.get_python_version().encode(),
        "requirements.txt": "\n".join(n for n in needs if not n.startswith("mxnet")).encode(),
        "constraints.txt": "\n".join(sorted(pins)).encode(),
    }
