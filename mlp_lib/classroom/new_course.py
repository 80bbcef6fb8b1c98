"""Make a course folder. Nothing that is already there is overwritten."""

import logging
import re
import secrets
import tempfile
from pathlib import Path
from string import Template

import nbformat
from nbgrader.api import Gradebook
from nbgrader.converters.base import NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import temp_attrs

from ..plumbing.errors import CourseError
from ..plumbing.files import copy_missing
from ..plumbing.syllabus import lesson_paths
from .course import CONFIG, Course
from .release import GenerateLesson, refuse_brackets

TEMPLATES = Path(__file__).parent / "templates"
BLANK = re.compile(r"^( *)# YOUR CODE HERE\n *(raise NotImplementedError\(\))$", re.MULTILINE)


def init_course(root: Path, solutions: Path | None = None) -> list[str]:
    """Set up `root` as a course, and return the lessons that are new to its gradebook.

    `solutions` is a folder of solution notebooks to copy in. A course that has none gets the blank
    lessons as its sources.
    """
    refuse_brackets(root)
    _refuse_foreign_course(root)
    if solutions:
        _copy_solutions(solutions, root / "solutions")
        _bring_own_assignments(root)
    elif not (root / "solutions").is_dir():
        _write_blank_sources(root / "source")
    for name in (CONFIG, "nbgrader_config.json"):
        if not (root / name).exists():
            text = Template((TEMPLATES / f"{name}.template").read_text())
            (root / name).write_text(text.substitute(seed=new_seed()))
    return _register_lessons(Course.load(root).directory)


def new_seed() -> int:
    """Return a random value for `c.Grader.seed`, from which the checks draw their inputs."""
    return secrets.randbelow(2**31)


def _refuse_foreign_course(root: Path) -> None:
    """Raise CourseError if the folder is an nbgrader course that does not use this package."""
    for config in root.glob("nbgrader_config.*"):
        if config.suffix in (".py", ".json") and b"mlp_lib" not in config.read_bytes():
            raise CourseError(
                f"{root} is already an nbgrader course, and its {config.name} will not be "
                "overwritten. Choose a new folder. Or move that file away, run this again, and "
                "copy your settings into the new one: the course's grades are kept."
            )


def _copy_solutions(solutions: Path, destination: Path) -> None:
    folders = sorted({path.parent for path in solutions.glob("[!.]*/*.ipynb")})
    if not folders:
        raise CourseError(
            f"{solutions} holds no solution notebooks. Name the folder that has a sub-folder for "
            "each lesson, as in solutions/02-mlp-scratch/02-mlp-scratch.ipynb."
        )
    for folder in folders:
        copy_missing(folder, destination / folder.name)


def _bring_own_assignments(root: Path) -> None:
    """Copy the instructor's assignments from source/ to solutions/.

    Once there is a solutions/, nbgrader no longer looks in source/.
    """
    for folder in sorted({path.parent for path in root.glob("source/[!.]*/*.ipynb")}):
        if not (root / "solutions" / folder.name).exists():
            copy_missing(folder, root / "solutions" / folder.name)
            logging.getLogger(__name__).warning(
                "source/%s was copied to solutions/. Edit it there from now on.", folder.name
            )


def _write_blank_sources(destination: Path) -> None:
    """Write the blank lessons as sources, since Formgrader lists only what has a source.

    Generating from these gives the same lessons again.
    """
    for name, path in lesson_paths().items():
        target = destination / name / path.name
        if not target.exists():
            notebook = nbformat.read(path, as_version=4)
            for cell in notebook.cells:
                cell.source = BLANK.sub(
                    r"\1### BEGIN SOLUTION\n\1\2\n\1### END SOLUTION", cell.source
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(notebook, target)
        copy_missing(path.parent, target.parent)


def _register_lessons(directory: CourseDirectory) -> list[str]:
    """Generate each lesson that the gradebook or the release folder lacks.

    Return the names of those that are new to the gradebook.
    """
    root = Path(directory.root)
    with Gradebook(directory.db_url, directory.course_id) as gradebook:
        known = {assignment.name for assignment in gradebook.assignments if assignment.notebooks}
    names = sorted(
        {p.parent.name for p in (root / directory.source_directory).glob("[!.]*/*.ipynb")}
    )
    release = root / directory.release_directory
    for name in names:
        if name not in known or not (release / name).is_dir():
            with tempfile.TemporaryDirectory() as staging:
                generate_lesson(directory, name, Path(staging), register=name not in known)
                copy_missing(Path(staging), release)
    return [name for name in names if name not in known]


def generate_lesson(directory: CourseDirectory, name: str, into: Path, register: bool) -> None:
    """Run nbgrader's generate_assignment, with `into` in place of the release folder.

    The gradebook is written only if `register` is true.
    """
    with temp_attrs(directory, assignment_id=name, release_directory=str(into)):
        converter = GenerateLesson(coursedir=directory, config=directory.config)
        converter.log = logging.getLogger(__name__)
        if not register:
            converter.no_database = True
            converter.preprocessors = [
                p for p in converter.preprocessors if p.__name__ != "SaveCells"
            ]
        try:
            converter.start()
        except NbGraderException:
            raise CourseError(
                f"nbgrader could not make a lesson from the source of {name}."
            ) from None
