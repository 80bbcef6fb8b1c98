"""A course's lessons as students get them, and the index of those."""

import copy
import hashlib
import json
import logging
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory

from ...grading.read.lesson import Lesson
from ...notebook.document import Notebook
from ...notebook.reading import read_notebook
from ...notebook.stamp import digest_of, exact_digest_of
from ...plumbing.editions import edition_of
from ...plumbing.errors import CourseError
from ...plumbing.syllabus import (
    INDEX,
    LAST_LESSON,
    LESSONS,
    METADATA_KEY,
    PYTORCH_NOTEBOOK,
    SETUP_TAG,
    lesson_paths,
)
from ..new_course import generate_lesson
from ..release import with_earlier_cells_noted
from ..solution_checks import require_sound_exercises

BLANK_SET_UP_CALL = 'set_up_colab(address="", sha256="", edition=0)'
SEVERAL_NOTEBOOKS = (
    "has several notebooks, and a handout takes lessons of one. Give students its folder in "
    "lessons/, or use `nbgrader release_assignment`."
)
LEFT_OUT = (
    "%s is left out: it is not in %s, and a hidden test may read it. To hand it out, run "
    "`nbgrader generate_assignment %s --force`."
)
INDEX_ROW = re.compile(r"(?m)^\| *\[(.+?)\]\(([^/()]+)/[^()]+\.ipynb\).*\n?")


@dataclass(frozen=True)
class Blank:
    """One lesson as students get it, with its answers taken out."""

    folder: str
    notebook: NotebookNode
    lesson: Lesson
    files: dict[str, bytes]  # that go with it, by path

    @property
    def path(self) -> str:
        """The notebook's path in the student's `lessons` folder."""
        return f"{self.folder}/{self.lesson.name}.ipynb"


def chosen(directory: CourseDirectory, wanted: str | None) -> list[str]:
    """Return the names of the lessons to hand out.

    `wanted` lists names or numbers with commas between, such as "1,2". None means every lesson that
    has one notebook.
    """
    source = Path(directory.root, directory.source_directory)
    names = sorted({path.parent.name for path in source.glob("[!.]*/*.ipynb")})
    several = with_several_notebooks(directory)
    if wanted is None:
        picked = set(names).difference(several)
    else:
        picked = set()
        for word in re.split(r"[,\s]+", wanted.strip(", ")):
            name = _lesson_called(word.rstrip("/"), names)
            if name in several:
                raise CourseError(f"{name} {SEVERAL_NOTEBOOKS}")
            picked.add(name)
    if not picked:
        raise CourseError(f"{source} holds no lesson.")
    return sorted(picked)


def with_several_notebooks(directory: CourseDirectory) -> list[str]:
    """Return the assignments that cannot go in a handout."""
    source = Path(directory.root, directory.source_directory)
    counts = Counter(path.parent.name for path in source.glob("[!.]*/*.ipynb"))
    return sorted(name for name, count in counts.items() if count > 1)


def _lesson_called(word: str, names: list[str]) -> str:
    """Return the one lesson that a word names, in full or by its start, or else raise."""
    if word in names:
        return word
    found = [name for name in names if _starts(name, word)]
    if len(found) != 1:
        problem = "could be several lessons" if found else "is no lesson"
        raise CourseError(f"{word!r} {problem}. The lessons are: {', '.join(names)}.")
    return found[0]


def _starts(name: str, word: str) -> bool:
    """Whether a name starts with a word, up to a dash: "2" and "02-mlp" start 02-mlp-scratch."""
    return bool(word) and f"{name.lstrip('0')}-".startswith(f"{word.lstrip('0')}-")


def blank(directory: CourseDirectory, name: str) -> Blank:
    """Make a lesson's blank notebook from its solution notebook.

    The released notebook is not used, since someone may have worked in it. Raise if the two differ
    in what is graded.
    """
    with tempfile.TemporaryDirectory() as staging:
        generate_lesson(directory, name, Path(staging), register=False)
        path = next(Path(staging, name).glob("*.ipynb"))
        released = Path(directory.root, directory.release_directory, name, path.name)
        notebook = nbformat.reads(
            with_earlier_cells_noted(path.read_bytes(), released).decode(), as_version=4
        )
        lesson = Lesson.of(Notebook.of(notebook), path)
    if not released.is_file() or _graded_parts(Lesson.load(released)) != _graded_parts(lesson):
        raise CourseError(
            f"The exercises or points in the source of {name} are not those that this course "
            f"grades. Run `nbgrader generate_assignment {name} --force` first."
        )
    require_sound_exercises(lesson, name, directory)
    files = dict(lesson.support.for_all)
    source = Path(directory.root, directory.source_directory, name)
    masters = {c.grade_id: c.source for c in read_notebook(source / path.name).cells if c.is_test}
    kept_back = Lesson.load(released, masters, source).support.for_hidden_tests
    for file in sorted(files.keys() & kept_back.keys()):
        del files[file]
        logging.getLogger(__name__).warning(LEFT_OUT, file, released.parent, name)
    return Blank(name, notebook, lesson, files)


def _graded_parts(lesson: Lesson) -> set[tuple]:
    cells = [cell for cell in lesson.cells if cell.is_answer or cell.is_graded]
    return {(cell.grade_id, cell.checksum) for cell in cells}


def files_of(blanks: list[Blank], index: NotebookNode, edition: int) -> dict[str, bytes]:
    """Return the files of an edition, by their paths in the student's `lessons` folder."""
    files = {INDEX: _stamped(index, edition=edition)}
    for one in blanks:
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in one.files.items()}
        files |= {f"{one.folder}/{name}": data for name, data in one.files.items()}
        files[one.path] = _stamped(one.notebook, edition=edition, files=digests)
        if one.folder == LAST_LESSON and (LESSONS / PYTORCH_NOTEBOOK).is_file():
            pytorch_notebook = nbformat.read(LESSONS / PYTORCH_NOTEBOOK, as_version=4)
            files[PYTORCH_NOTEBOOK] = _stamped(pytorch_notebook, edition=edition)
    return files


def _stamped(notebook: NotebookNode, **facts: object) -> bytes:
    """Return a notebook's bytes, with these facts and its cells' digests in its metadata.

    An update uses the digests to tell the student's edits from the instructor's.
    """
    notebook = copy.deepcopy(notebook)
    cells = [digest_of(cell.source) for cell in notebook.cells]
    exact = [exact_digest_of(cell.source) for cell in notebook.cells]
    whole = json.dumps([notebook.cells, facts.get("files")], sort_keys=True).encode()
    digest = hashlib.sha256(whole).hexdigest()[:12]  # the same in an edition that changes nothing
    facts |= {"cells": cells, "exact": exact, "digest": digest}
    notebook.metadata.setdefault(METADATA_KEY, {}).update(facts)
    return nbformat.writes(notebook).encode()


def for_colab(data: bytes, address: str, wheel: bytes) -> bytes:
    """Give a lesson this release's set-up cell, which names the handout's wheel."""
    notebook = nbformat.reads(data.decode(), as_version=4)
    facts = {
        "address": address,
        "sha256": hashlib.sha256(wheel).hexdigest(),
        "edition": edition_of(notebook),
    }
    arguments = "".join(f"    {name}={json.dumps(value)},\n" for name, value in facts.items())
    (shipped,) = _set_up_cells(nbformat.read(next(iter(lesson_paths().values())), as_version=4))
    source = shipped.source.replace(BLANK_SET_UP_CALL, f"set_up_colab(\n{arguments})")
    if not _set_up_cells(notebook):  # a lesson of the instructor's own
        notebook.cells.insert(0, shipped)
        notebook = nbformat.v4.upgrade(notebook)
    for cell in _set_up_cells(notebook):
        cell.source = source
    return nbformat.writes(notebook).encode()


def _set_up_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if SETUP_TAG in cell.metadata.get("tags", [])]


def index_of(blanks: list[Blank], directory: CourseDirectory) -> NotebookNode:
    """Return the index notebook, with a row in its table for each of these lessons only.

    It is made from the course's own index if there is one, and otherwise from the package's.
    """
    own = Path(directory.root, directory.source_directory, INDEX)
    try:
        index = nbformat.read(own if own.is_file() else LESSONS / INDEX, as_version=4)
    except (ValueError, nbformat.ValidationError):
        raise CourseError(f"{own} is damaged.") from None
    for cell in index.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
        elif rows := list(INDEX_ROW.finditer(cell.source)):
            titles = {row[2]: row[1] for row in rows}
            table = "".join(_row(one, titles.get(one.folder)) for one in blanks)
            cell.source = cell.source[: rows[0].start()] + table + cell.source[rows[-1].end() :]
    return index


def _row(one: Blank, title: str | None) -> str:
    """Return a lesson's row for the index. With no title, use its first heading or its name."""
    if not title and one.notebook.cells:
        heading = re.match(r"#+ +(.+)", one.notebook.cells[0].source)
        title = heading[1] if heading else None
    title = title or one.folder
    if (number := re.match(r"\d+[a-z]?\b", one.folder)) and not title[:1].isdigit():
        title = f"{number[0]} {title}"
    names = ", ".join(f"`{name}`" for name in one.lesson.exercises)
    return f"| [{re.sub(r'[][|]', ' ', title)}]({one.path.replace(' ', '%20')}) | {names} |\n"
