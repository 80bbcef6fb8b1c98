"""A handout as a student has it: a folder with a wheel in it, and their work in `lessons`."""

import contextlib
import json
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..notebook import stamp
from ..notebook.reading import UnreadableNotebook, read_notebook
from ..plumbing.editions import LESSONS_IN_WHEEL, WHEELS, edition_in, wheels_in
from ..plumbing.errors import CourseError
from ..plumbing.syllabus import lesson_paths

MAX_MB = 1024  # unpacked
MAX_FILES = 20_000
NOTICE_ID = "work-elsewhere"  # of the cell in the index that says where newer work lies
RECOVERED = "recovered"  # where startup/autosave.js keeps both versions after a conflict
AGAIN = "Download it again."


@dataclass(frozen=True)
class Handout:
    """A handout on disk, known by its wheel."""

    wheel: Path

    @classmethod
    def at(cls, folder: Path) -> "Handout | None":
        """Return the handout of the newest wheel in a folder, or None if there is no wheel."""
        wheels = wheels_in(folder)
        return cls(wheels[-1]) if wheels else None

    @property
    def folder(self) -> Path:
        return self.wheel.parent

    @property
    def work(self) -> Path:
        """The folder in which the student works."""
        return self.folder / "lessons"

    @property
    def edition(self) -> int:
        return edition_in(self.wheel.name)

    def blanks(self) -> dict[str, bytes]:
        """Return the blank lessons and their files, by path. Raise CourseError if damaged.

        They come from the wheel, in which nobody can have worked.
        """
        with _reading(self.wheel) as wheel:
            if wheel.testzip():
                raise zipfile.BadZipFile
            names = [n for n in wheel.namelist() if n.startswith(LESSONS_IN_WHEEL) and n[-1] != "/"]
            blanks = {name.removeprefix(LESSONS_IN_WHEEL): wheel.read(name) for name in names}
            for name in (name for name in blanks if name.endswith(".ipynb")):
                json.loads(blanks[name])  # only to raise an error if it is damaged
            return blanks

    def neighbours(self) -> list["Handout"]:
        """Return this user's other handouts in the same parent folder, if they were started."""
        folder = self.folder.resolve()
        with contextlib.suppress(OSError):
            parent = folder.parents[1] if _is_wrapped(folder) else folder.parent
            places = [*parent.iterdir(), *filter(_is_wrapped, parent.glob("*/*/"))]
            found = (Handout.at(place) for place in places if place != folder)
            started = [one for one in found if one and lesson_paths(one.work)]
            return [one for one in started if one.work.stat().st_uid == folder.stat().st_uid]
        return []

    def notebooks_with_work(self) -> list[Path]:
        """Return those in its lessons' folders that hold anything of the student's."""
        notebooks = self.work.glob("[!.]*/*.ipynb")
        return sorted(one for one in notebooks if one.parent.name != RECOVERED and holds_work(one))

    def last_worked(self) -> float:
        """When a lesson that holds any work was last saved, or 0."""
        return max((path.stat().st_mtime for path in self.notebooks_with_work()), default=0)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Handout]:
    """Yield the handout at a path: a wheel, or a folder or zip with one up to two levels down.

    A zip is unpacked into a temporary folder, which lasts as long as the block.
    """
    if not path.exists():
        raise CourseError(f"There is no {path}. Name the handout's zip, or its folder.")
    with tempfile.TemporaryDirectory(prefix="mlp-handout-") as unpacked:
        root = Path(unpacked)
        if path.is_dir():
            root = path
        elif path.match(WHEELS):
            root = path.parent
        elif path.is_file():
            with _reading(path) as archive:
                archive.extractall(unpacked)
        for depth in ("", "*/", "*/*/"):
            folders = {wheel.parent for wheel in root.glob(depth + WHEELS)}
            if len(folders) > 1:
                raise CourseError(f"{path} holds several handouts. Name the one that you want.")
            if folders:
                yield Handout(path if path.match(WHEELS) else wheels_in(folders.pop())[-1])
                return
        raise CourseError(f"{path} is no handout: it has no mlp_course-….whl file.")


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip. Raise CourseError if it is damaged, too large, or has unsafe paths."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_MB * 2**20:
                raise CourseError(
                    f"{path} is no handout: it is over {MAX_MB} MB or {MAX_FILES:,} files."
                )
            if any(_leaves_its_folder(member.filename) for member in members):
                raise CourseError(f"{path} is no handout: it names files outside its own folder.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
        raise CourseError(f"{path} is not a handout's zip, or is cut short. {AGAIN}") from None


def _is_wrapped(folder: Path) -> bool:
    """Whether a folder is like `handout (1)/handout`, as Windows leaves one after unzipping."""
    return re.fullmatch(rf"{re.escape(folder.name)}( ?\(\d+\))?", folder.parent.name) is not None


def _leaves_its_folder(name: str) -> bool:
    path = PurePosixPath(name.replace("\\", "/"))
    return path.is_absolute() or ".." in path.parts or ":" in name or "//" in name


def holds_work(path: Path) -> bool:
    """Whether a notebook has any cell that the student wrote or changed."""
    return bool(own_cells(path))


def own_cells(path: Path) -> set[str]:
    """Return the digests of the cells that a student wrote. A damaged file counts as one such."""
    try:
        notebook = read_notebook(path)
    except (UnreadableNotebook, OSError):
        return {f"unreadable {path.name}"}
    known = notebook.stamp or stamp.shipped()
    cells = [cell for cell in notebook.cells if not cell.is_setup and cell.id != NOTICE_ID]
    return {cell.digest for cell in cells if cell.source.strip() and cell.digest not in known}
