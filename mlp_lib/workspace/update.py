"""`mlp-course update`, and the same for `start` in a newer handout."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from filelock import FileLock
from jupyter_core.paths import jupyter_runtime_dir

from ..plumbing import surroundings
from ..plumbing.editions import FOR_COLAB, wheels_in
from ..plumbing.errors import CourseError
from ..plumbing.files import write_atomically
from ..plumbing.syllabus import INDEX, LESSONS, lesson_paths
from .earlier_work import copy_earlier_work, work_elsewhere
from .handouts import Handout, holds_work, opened
from .index_notice import set_notice
from .installing import install, installed_edition
from .refreshing import Changes, back_up, edition_in_folder, refresh
from .started_folders import note_start

ELSEWHERE = (
    "If you have work in an earlier handout, put that folder beside this one, and start again."
)
REOPEN = "Close any of them that is open, without saving, and open it again."


@contextlib.contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Make a second update or start wait for the first, since both may write the same files."""
    folder = Path(jupyter_runtime_dir())
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(folder / "mlp-course-update.lock"):
        yield


@_one_at_a_time()
def update(work: Path, source: Path) -> bool:
    """Update the lessons in `work`, and the checker, from the handout at `source`.

    Return whether installing the checker went well. That comes last, so stopping anywhere leaves a
    course that runs.
    """
    if _is_instructors(work):
        raise CourseError("This is an instructor's course. Run this in a student's handout.")
    home = Handout.at(work.resolve().parent)
    if not home and not lesson_paths(work):
        raise CourseError("There are no lessons here. Run this in the folder that holds your work.")
    with opened(source) as handout:
        if not handout.edition or handout.edition < max(edition_in_folder(work), _edition(home)):
            raise CourseError(f"{source} is older than the handout that you have. Nothing changed.")
        _report(work, refresh(work, handout.blanks()))
        if home and home.folder != handout.folder.resolve():
            _take_files(handout, home.folder, work)
        return _install(handout)


@_one_at_a_time()
def prepare(work: Path) -> None:
    """Fill or update the folder `work`, for `start`.

    The lessons are those of the handout that it lies in, or else the package's.
    """
    home = Handout.at(work.resolve().parent)
    if home and home.edition and not _is_instructors(work):
        blanks = home.blanks()
        if work.resolve() == home.work:
            note_start(home.folder)
            _look_beside(home, blanks)
        _report(work, refresh(work, blanks))
        if work.resolve() == home.work:
            _tell_of_work_elsewhere(home)
        _remove_older_wheels(home.folder)
        if installed_edition():  # an instructor's own installation is left as it is
            _install(home)
    else:
        _report(work, refresh(work, _blanks_in_package(work)))


def _edition(handout: Handout | None) -> int:
    return handout.edition if handout else 0


def _is_instructors(work: Path) -> bool:
    parent = work.resolve().parent
    return surroundings.is_course(parent) or LESSONS == work.resolve()


def _blanks_in_package(work: Path) -> dict[str, bytes]:
    """Return the package's blank lessons and their files, by path.

    There are none for the folder of a later handout, which may have left some out on purpose.
    """
    if edition_in_folder(work) > installed_edition():
        return {}
    paths = [path.relative_to(LESSONS) for path in sorted(LESSONS.rglob("*")) if path.is_file()]
    shown = [p for p in paths if not any(part.startswith((".", "__pycache__")) for part in p.parts)]
    if _is_instructors(work):
        shown = [path for path in shown if not (work / path).exists()]
    return {path.as_posix(): (LESSONS / path).read_bytes() for path in shown}


def _look_beside(home: Handout, blanks: Mapping[str, bytes]) -> None:
    """Copy work from earlier handouts. A new one is usually unzipped next to the last."""
    for folder in copy_earlier_work(home, blanks):
        print(f"Your work was copied from {folder}. From now on, use this folder.")
    if not home.notebooks_with_work():
        print(ELSEWHERE)


def _tell_of_work_elsewhere(home: Handout) -> None:
    sentences = work_elsewhere(home)
    for sentence in sentences:
        print(sentence.replace("`", ""), flush=True)
    set_notice(home.work / INDEX, sentences)


def _take_files(new: Handout, folder: Path, work: Path) -> None:
    """Copy a new handout's own files into `folder`, after backing up any work in FOR_COLAB."""
    names = [path.relative_to(new.folder) for path in _own_files(new)]
    worked_in = [p for p in folder.glob(f"{FOR_COLAB}/**/*.ipynb") if holds_work(p)]
    if worked_in:
        copies = {path.relative_to(folder).as_posix(): path.read_bytes() for path in worked_in}
        print(f"Your work in {FOR_COLAB} is now in {back_up(work, copies)}.")
    for name in names:
        data = (new.folder / name).read_bytes()
        if not (folder / name).is_file() or (folder / name).read_bytes() != data:
            write_atomically(folder / name, data, 0o755 if data.startswith(b"#!") else None)
    _remove_older_wheels(folder)


def _own_files(handout: Handout) -> Iterator[Path]:
    """Yield a handout's start files and so on, and its wheel last. Never anyone's `lessons`."""
    if (handout.folder / "setup/launch.py").is_file():  # not just a wheel among other downloads
        patterns = ["start-*", "README.md", "environment.yml", "constraints.txt", "setup/*"]
        for pattern in (*patterns, ".devcontainer/*", f"{FOR_COLAB}/**/*"):
            yield from filter(Path.is_file, handout.folder.glob(pattern))
    yield handout.wheel


def _remove_older_wheels(folder: Path) -> None:
    for wheel in wheels_in(folder)[:-1]:
        wheel.unlink()


def _install(handout: Handout) -> bool:
    went_well, message = install(handout)
    if message:
        print(message, flush=True)
    return went_well


def _report(work: Path, changes: Changes) -> None:
    files = "1 file" if len(changes.added) == 1 else f"{len(changes.added)} files"
    others = "" if changes.updated else ", none overwritten"
    print(f"The lessons are in {work}: {files} added{others}.")
    if changes.updated:
        print(f"Brought up to date, keeping any work in them: {', '.join(changes.updated)}.")
        print(f"{REOPEN} A copy from before is in {changes.backup}.")
    for note in changes.notes:
        print(note)
    sys.stdout.flush()
