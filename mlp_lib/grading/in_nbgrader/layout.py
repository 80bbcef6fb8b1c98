"""Find things in a course, and work in it as one of nbgrader's commands."""

import contextlib
import fnmatch
import glob
import logging
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import filelock
from nbgrader.api import Gradebook, MissingEntry, Notebook
from nbgrader.converters.base import NbGraderException
from nbgrader.coursedir import CourseDirectory

from ...plumbing.errors import CourseError, database_errors

INTERRUPTED = "Interrupted. What was finished is saved, and the next run does the rest."


def notebooks_of(gradebook: Gradebook, lesson: str) -> list[Notebook]:
    """Return an assignment's notebooks in the gradebook, in order. A lesson has one."""
    try:
        notebooks = gradebook.find_assignment(lesson).notebooks
    except MissingEntry:
        known = ", ".join(sorted(assignment.name for assignment in gradebook.assignments))
        if not known:
            raise CourseError(
                "The gradebook is empty. Run `mlp-course init .` to fill it."
            ) from None
        raise CourseError(f"{lesson} is no lesson. The lessons are: {known}.") from None
    if not notebooks:
        raise CourseError(f"{lesson} has no notebook. Run `nbgrader generate_assignment {lesson}`.")
    return sorted(notebooks, key=lambda notebook: notebook.name)


def cell_name(notebook: str, grade_id: str, notebooks: Collection[str]) -> str:
    """Return what the course calls a cell: `q1`, or among several notebooks, `problem2/q1`."""
    return grade_id if len(notebooks) == 1 else f"{notebook}/{grade_id}"


def lessons_matching(gradebook: Gradebook, pattern: str) -> list[str]:
    """Return the lessons that match a pattern such as `*`, or raise CourseError if none does.

    A slash at its end, which a shell may have added, is ignored.
    """
    names = sorted(assignment.name for assignment in gradebook.assignments if assignment.notebooks)
    matching = fnmatch.filter(names, pattern.rstrip("/"))
    return matching or [notebooks_of(gradebook, pattern.rstrip("/"))[0].assignment.name]


def step_folder(directory: CourseDirectory, step: str, student: str, lesson: str) -> Path:
    """Return the folder of one of nbgrader's steps, for a student and a lesson.

    `step` is submitted, autograded, feedback, release or source.
    """
    return Path(directory.format_path(getattr(directory, f"{step}_directory"), student, lesson))


def student_folders(
    directory: CourseDirectory, step: str, lesson: str, everyone: bool = False
) -> dict[str, Path]:
    """Return each student's folder for a step and a lesson, by student.

    Unless `everyone`, it has only those whom --student and the exclusions select.
    """
    # A NUL, which no path can hold, marks where the student's id goes.
    before, _, after = str(step_folder(directory, step, "\0", lesson)).partition("\0")
    pattern = "*" if everyone else directory.student_id
    paths = glob.glob(glob.escape(before) + pattern + glob.escape(after) + "/")
    students = sorted(path[len(before) : -len(after) - 1] for path in paths)
    excluded = directory.student_id_exclude.split(",")
    return {s: Path(before + s + after) for s in students if everyone or s not in excluded}


@contextlib.contextmanager
def course_lock(root: Path, say: Callable[[str], None] | None) -> Iterator[bool]:
    """Hold the course's lock, so that one run writes at a time. Yield whether it was taken.

    If another run has it, this tells `say` and waits. If `say` is None, it does not wait. The
    system frees the lock if its holder is killed.
    """
    lock = filelock.FileLock(root / "mlp-course.lock")
    held: contextlib.AbstractContextManager = contextlib.nullcontext()
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        if say:
            say("Another run is working in this course. Waiting for it to finish.")
            held = lock.acquire()
    with held:
        yield lock.is_locked


@contextlib.contextmanager
def reported_by(log: logging.Logger) -> Iterator[None]:
    """Fail as nbgrader's converters do: with a line in the log, and no traceback."""
    try:
        with database_errors():
            yield
    except (CourseError, OSError, KeyboardInterrupt) as error:
        message = INTERRUPTED if isinstance(error, KeyboardInterrupt) else str(error)
        log.error("%s", message)
        raise NbGraderException(message) from None


def share_with_group(directory: CourseDirectory, folder: Path) -> None:
    """Let the group write in a folder and those above it in the course, under `groupshared`."""
    if not directory.groupshared:
        return
    inside = [path for path in (folder, *folder.parents) if Path(directory.root) in path.parents]
    for path in inside:
        with contextlib.suppress(PermissionError):  # it is another's, who has shared it
            path.chmod(path.stat().st_mode | 0o2770)
