"""Find, among all that a student handed in, the notebooks that could be the one to grade."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ...notebook.reading import UnreadableNotebook, read_notebook
from ...running.files import Files
from ..errors import Ungradable
from ..hold import Hold
from .folder import MAX_FILES, FileRules, Folder
from .lesson import Lesson
from .student_copy import StudentCopy

MAX_NOTEBOOKS = 20
MAX_WITH_WORK = 5
NO_DOCUMENTS = (".py", ".pyc", ".json", ".npy", ".npz", ".params", ".pkl", ".yml", ".gz")


@dataclass(frozen=True)
class Submission:
    """One notebook to grade, and the files that were handed in with it."""

    copy: StudentCopy
    files: Files = field(default_factory=Files)
    name: str = ""
    documents: list[str] = field(default_factory=list)  # files that could hold a written answer
    doubts: list[Hold] = field(default_factory=list)  # signs that another notebook was meant


def files_for(copy: StudentCopy, path: Path, folder: Folder, rules: FileRules) -> Files:
    """Return the files that the code of the notebook at `path` can use.

    The lesson's own files are put over the student's, as nbgrader does.
    """
    code = "\n".join(cell.source for cell in copy.cells if cell.is_code)
    files = folder.files_around(path.parent, code, rules)
    theirs = {name for name in rules.not_overwritten if files.beside(name) in files.contents}
    support = copy.lesson.support.for_all
    return files.adding({name: data for name, data in support.items() if name not in theirs})


def candidates(folder: Folder, lesson: Lesson, rules: FileRules) -> list[Submission]:
    """Return each different notebook with work in it, or else one without.

    The one named after the lesson comes first. Raise Ungradable if there is none, or too many.
    """
    copies, unreadable = _read_all(folder, lesson)
    by_work: dict[tuple[str, ...], Path] = {}
    for path, copy in copies.items():
        if copy.is_of_this_lesson:
            by_work.setdefault(tuple(copy.own_work), path)
    paths = [path for work, path in by_work.items() if work]
    if unreadable and not paths:
        path, reason = next(iter(unreadable.items()))
        raise _unusable(f"{folder.listed([path])}: {reason}" if copies else reason)
    if not by_work:
        raise _not_of_this_lesson(copies.values(), lesson)
    if len(paths) > MAX_WITH_WORK:
        raise _too_many(folder, paths, lesson)
    exact = f"{lesson.name}.ipynb"
    doubts = [
        Hold("unreadable-notebook", {"file": exact}, {"error": str(error)})
        for path, error in unreadable.items()
        if path.name == exact
    ]
    submissions = []
    for path in paths or by_work.values():
        copies[path].notebook.repairs[:0] = _repairs(folder, path, exact)
        files = files_for(copies[path], path, folder, rules)
        documents = _documents(folder, path, copies, lesson)
        submissions.append(
            Submission(copies[path], files, folder.listed([path]), documents, doubts)
        )
    return submissions


def _read_all(folder: Folder, lesson: Lesson) -> tuple[dict[Path, StudentCopy], dict[Path, str]]:
    """Return the notebooks that can be read, and the reason for each one that cannot."""
    copies, unreadable = {}, {}
    for path in _notebooks(folder, lesson):
        try:
            copies[path] = StudentCopy(lesson, read_notebook(path))
        except UnreadableNotebook as reason:
            unreadable[path] = str(reason)
    return copies, unreadable


def _notebooks(folder: Folder, lesson: Lesson) -> list[Path]:
    """Return the files to read as notebooks, the likeliest first.

    A lone file is taken for a notebook, whatever its name.
    """
    if len(folder.files) > MAX_FILES:
        raise _unusable(f"The submission has over {MAX_FILES:,} files.")
    own, paths, exact = folder.own_files, folder.notebooks, f"{lesson.name}.ipynb"
    if not paths and len(own) != 1:
        raise _unusable(f"There is no notebook, only: {folder.listed(own) or 'no regular file'}.")
    if len(paths) > MAX_NOTEBOOKS:
        paths = [path for path in paths if path.name.startswith(lesson.name)] or paths
    if len(paths) > MAX_NOTEBOOKS:
        raise _too_many(folder, paths, lesson)
    return sorted(paths or own, key=lambda path: (path.name != exact, len(path.parts)))


def _unusable(reason: str) -> Ungradable:
    return Ungradable(reason, is_about_files=True)


def _not_of_this_lesson(copies: Iterable[StudentCopy], lesson: Lesson) -> Ungradable:
    reason = f"The notebook has none of the exercises of {lesson.name}."
    if others := {copy.likeliest_lesson for copy in copies} - {"", lesson.name}:
        reason += f" What was handed in belongs to {' and '.join(sorted(others))}."
    return _unusable(reason)


def _too_many(folder: Folder, paths: list[Path], lesson: Lesson) -> Ungradable:
    return _unusable(
        f"There are too many notebooks to choose from: {folder.listed(paths)}. Keep one, as "
        f"{lesson.name}.ipynb."
    )


def _repairs(folder: Folder, path: Path, exact: str) -> list[str]:
    repairs = []
    if path != folder.root / exact:
        repairs.append(f"{folder.listed([path])} was graded as {exact}.")
    if others := [other for other in folder.notebooks if other != path]:
        repairs.append(f"Other notebooks were not graded: {folder.listed(others)}.")
    return repairs


def _documents(
    folder: Folder, chosen: Path, copies: dict[Path, StudentCopy], lesson: Lesson
) -> list[str]:
    """Return the names of the files, besides the chosen notebook, that could hold an answer."""

    def could_answer(path: Path) -> bool:
        if path in copies:
            return not set(copies[path].own_work) <= set(copies[chosen].own_work)
        is_lessons = path in folder.other_notebooks or any(map(path.match, lesson.support.for_all))
        return path.suffix not in NO_DOCUMENTS and not is_lessons

    return [folder.name_of(path) for path in folder.own_files if could_answer(path)]
