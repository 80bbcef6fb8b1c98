"""Write the handout's folder, and a zip of it."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from nbgrader.coursedir import CourseDirectory
from requests.utils import requote_uri

from ... import own_exercises
from ...grading.read.folder import listed
from ...plumbing.editions import FOR_COLAB, edition_in, wheels_in
from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ...plumbing.syllabus import INDEX, PYTORCH_NOTEBOOK
from ..bundling import zipped
from ..outputs import refuse_to_overwrite
from ..release import hand_in_text
from . import lessons
from .installers import installers
from .wheel import build_wheel

FILES = Path(__file__).parent / "files"
COURSE_FOLDERS = ("lessons", "solutions", "source", "submitted", own_exercises.FOLDER)
FILES_THAT_NAME_THE_WHEEL = ("README.md", "environment.yml", ".devcontainer/Dockerfile")


@dataclass(frozen=True)
class BuiltHandout:
    """What `build_handout` has made."""

    lessons: list[str]
    other_files: list[str]  # that students get with the lessons
    own_files: list[str]  # that define the course's own exercises
    wheel: Path
    archive: Path
    address: str  # on the web, from which Colab fetches the wheel
    left_out: list[str]  # assignments with several notebooks

    def lines(self) -> Iterator[str]:
        """Yield the lines to show to the instructor."""
        yield f"Built {self.wheel.parent}, with {', '.join(self.lessons)}."
        yield f"Give students {self.archive}."
        for name in self.left_out:
            yield f"{name} {lessons.SEVERAL_NOTEBOOKS}"
        if self.other_files:
            yield f"They get these with the lessons: {listed(self.other_files)}."
        if self.own_files:
            names = ", ".join(self.own_files)
            yield f"Students can read your exercises in its wheel, so keep answers out of: {names}."
        if self.address:
            yield f"For Colab, put {self.wheel} at {self.address}"
        if (work := self.wheel.with_name("lessons")).exists():
            yield f"{work} is someone's work. It is not in the zip, so hand out only the zip."


def build_handout(
    directory: CourseDirectory, folder: Path, wanted: str | None = None, address: str = ""
) -> BuiltHandout:
    """Build the handout in `folder`, and a zip of it beside that.

    `wanted` is as `lessons.chosen` takes it, and `address` is where Colab will fetch the wheel. A
    failed build leaves the last one whole, and `folder/lessons` is never touched.
    """
    folder = folder.resolve()
    archive, address = folder.with_name(f"{folder.name}.zip"), _web_address(address)
    _refuse_to_overwrite_work(folder, archive, Path(directory.root))
    names = lessons.chosen(directory, wanted)
    blanks = [lessons.blank(directory, name) for name in names]
    exercises = [name for one in blanks for name in one.lesson.exercises]
    index = lessons.index_of(blanks, directory)

    def build_edition(number: int) -> tuple[dict[str, bytes], str, bytes]:
        blank_files = lessons.files_of(blanks, index, number)
        return blank_files, *build_wheel(number, blank_files, exercises)

    # With nothing changed, the wheel stays as it is, and so does its place on the web.
    last = next(reversed(wheels_in(folder)), None)
    last_number = edition_in(last.name) if last else 0
    blank_files, wheel_name, wheel = build_edition(last_number)
    if not last or last.read_bytes() != wheel:
        now = int(time.strftime("%Y%m%d%H%M%S", time.gmtime()))
        blank_files, wheel_name, wheel = build_edition(max(now, last_number + 1))
    files = _start_files(wheel_name, Path(directory.root)) | installers(folder)
    files |= _colab_files(blank_files, address, wheel)
    _write(files | {wheel_name: wheel}, folder, archive)
    own_files = list(own_exercises.files_for(exercises))
    others = [name for name in blank_files if not name.endswith(".ipynb")]
    left_out = [] if wanted else lessons.with_several_notebooks(directory)
    return BuiltHandout(names, others, own_files, folder / wheel_name, archive, address, left_out)


def _colab_files(blank_files: dict[str, bytes], address: str, wheel: bytes) -> dict[str, bytes]:
    """Return the lessons' files for Colab, by their paths in the handout."""
    files = {}
    for name, data in blank_files.items():
        if name == INDEX:
            continue
        if name.endswith(".ipynb") and name != PYTORCH_NOTEBOOK:
            data = lessons.for_colab(data, address, wheel)
        files[f"{FOR_COLAB}/{name}"] = data
    return files


def _web_address(text: str) -> str:
    """Return an address with unsafe characters quoted. Raise if it is not one on the web."""
    parts = urlsplit(text)
    if text and not (parts.scheme in ("http", "https") and parts.netloc):
        raise CourseError(f"{text} does not start with https://")
    return requote_uri(text)


def _refuse_to_overwrite_work(folder: Path, archive: Path, root: Path) -> None:
    """Raise if the build would overwrite anything but an earlier, unedited handout."""

    def is_a_handout(path: Path) -> bool:
        return b"mlp_course-" in path.read_bytes()

    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not _was_built(folder)):
        raise CourseError(f"{folder} is in use, and is no handout. Name a new folder.")
    if any(folder.is_relative_to(root / name) for name in COURSE_FOLDERS):
        raise CourseError(f"{folder} lies among the course's own files. Name a folder beside them.")
    refuse_to_overwrite(archive, is_a_handout, "handout")
    built = archive.stat().st_mtime if archive.exists() else time.time()
    for path in folder.glob(f"{FOR_COLAB}/**/*.ipynb"):
        if path.stat().st_mtime > built:
            raise CourseError(f"{path} has changed since it was built. Move it away first.")


def _was_built(folder: Path) -> bool:
    """Whether a folder holds a handout, or a part of one: the wheel is written last."""
    return bool(wheels_in(folder)) or (folder / "setup/launch.py").is_file()


def _start_files(wheel: str, root: Path) -> dict[str, bytes]:
    """Return what is in files/, with the wheel's name and the course's hand-in text filled in."""
    paths = [p for p in sorted(FILES.rglob("*")) if p.is_file() and "__pycache__" not in p.parts]
    files = {path.relative_to(FILES).as_posix(): path.read_bytes() for path in paths}
    files |= {
        name: files[name].replace(b"$wheel", wheel.encode()) for name in FILES_THAT_NAME_THE_WHEEL
    }
    if text := hand_in_text(root):
        section = re.sub(r"\A#.*\n+", "", text).encode()
        files["README.md"] = files["README.md"].replace(
            b"Each lesson ends by saying how. ", section + b"\n\n"
        )
    return files


def _write(files: dict[str, bytes], folder: Path, archive: Path) -> None:
    """Write the files and their zip, and remove what only an earlier build had."""
    packed = zipped({f"{folder.name}/{name}": data for name, data in files.items()})
    stale = [*wheels_in(folder), *filter(Path.is_file, folder.glob(f"{FOR_COLAB}/**/*"))]
    for name, data in files.items():
        write_atomically(folder / name, data, 0o755 if data.startswith(b"#!") else None)
    for path in stale:
        if path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for path in sorted(filter(Path.is_dir, folder.glob(f"{FOR_COLAB}/**/*")), reverse=True):
        if not any(path.iterdir()):
            path.rmdir()
    write_atomically(archive, packed)
