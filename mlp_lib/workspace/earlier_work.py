"""Find a student's work in the other handouts beside this one: copy it, or say where it lies."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..plumbing.files import write_atomically
from .handouts import Handout, own_cells
from .refreshing import BACKUPS, back_up
from .started_folders import started_folders

# For each lesson, the fingerprints of other handouts' copies that this folder has gone on from.
RECORD = f"{BACKUPS}/copied.json"
REPLACE = "To use it here, rename this folder's notebook, and put that one in its place."
COMBINE = (
    "Each has something that the other lacks. Copy over the cells that you want, and then move "
    "that notebook out of its folder."
)
LITTER = (".ipynb_checkpoints", "__pycache__", ".virtual_documents", ".DS_Store")


def copy_earlier_work(home: Handout, blanks: Mapping[str, bytes]) -> list[Path]:
    """Copy each lesson that holds work in an earlier handout, and none in this one.

    Return the folders that were copied from. No file with work in it is replaced.
    """
    earlier = [one for one in home.neighbours() if one.edition <= home.edition]
    earlier.sort(key=lambda one: (one.edition, one.last_worked()), reverse=True)
    used = []
    for other in earlier:
        lessons = sorted(_lessons_with_work(other) - _lessons_with_work(home))
        if lessons:
            _copy(other, home, lessons, blanks)
            _note_copied(home, other, lessons, earlier)
            used.append(other.work)
    return used


def work_elsewhere(home: Handout) -> list[str]:
    """Return a sentence for each notebook in another handout that has work which this one lacks."""
    record, sentences, beside = _record(home), [], home.neighbours()
    others = [*beside, *_started_further_away(home, beside)]
    for other in others:
        is_the_one_to_use = other in beside and other.edition > home.edition
        if is_the_one_to_use:
            sentences.append(f"There is a newer handout in `{other.folder}`. Work in that one.")
        for theirs in other.notebooks_with_work():
            name = theirs.relative_to(other.work).as_posix()
            ours = home.work / name
            if not _has_more(theirs, ours, record.get(name)) or _is_outdated(theirs, name, others):
                continue
            if is_the_one_to_use:
                kind, advice = "Newer", "Start that handout to go on with it."
            elif not ours.exists():
                kind, advice = "Other", "To use it here, copy it into this folder."
            elif _has_gone_on(theirs, ours, [*record.get(name, []), *_record(other).get(name, [])]):
                kind, advice = "Newer", REPLACE
            else:
                kind, advice = "Other", COMBINE
            sentences.append(
                f"{kind} work on {theirs.stem} lies in another folder: `{theirs}`. {advice}"
            )
    return sentences


def _started_further_away(home: Handout, beside: list[Handout]) -> list[Handout]:
    """Return the handouts that this user has started, other than `home` and those beside it."""
    known = {one.folder.resolve() for one in (home, *beside)}
    found = []
    for folder in started_folders():
        with contextlib.suppress(OSError):
            if folder not in known and (handout := Handout.at(folder)):
                found.append(handout)
    return found


def _is_outdated(notebook: Path, name: str, handouts: list[Handout]) -> bool:
    """Whether the student has gone on from this notebook in one of these handouts."""
    cells = own_cells(notebook)
    for handout in handouts:
        later = _cells_in(handout.work / name)
        if not later or later == cells:
            continue
        if cells < later or _fingerprint(notebook) in _record(handout).get(name, []):
            return True
    return False


def _has_gone_on(theirs: Path, ours: Path, copied: list[str]) -> bool:
    """Whether their notebook has all our work, or ours is still as it was when one was copied."""
    return _cells_in(ours) <= own_cells(theirs) or _fingerprint(ours) in copied


def _cells_in(notebook: Path) -> set[str]:
    return own_cells(notebook) if notebook.exists() else set()


def _has_more(theirs: Path, ours: Path, copied: list[str] | None) -> bool:
    """Whether their notebook has work that ours lacks, unless ours was continued from it.

    `copied` has the fingerprints of the notebooks that ours was continued from.
    """
    if copied and _fingerprint(theirs) in copied:
        return False
    return not own_cells(theirs) <= _cells_in(ours)


def _is_newer(theirs: Path, ours: Path, copied: list[str] | None) -> bool:
    """Whether their notebook has later work than ours.

    Running a notebook saves it too, so its time counts only where its text does not tell.
    """
    if not _has_more(theirs, ours, copied):
        return False
    return bool(copied) or not _cells_in(ours) or theirs.stat().st_mtime > ours.stat().st_mtime


def _lessons_with_work(handout: Handout) -> set[str]:
    return {path.parent.name for path in handout.notebooks_with_work()}


def _fingerprint(notebook: Path) -> str:
    """Return a digest of the cells that the student wrote in a notebook."""
    return hashlib.sha256(" ".join(sorted(own_cells(notebook))).encode()).hexdigest()[:16]


def _record(handout: Handout) -> dict[str, list[str]]:
    """Return what a handout's RECORD file holds, or nothing if it is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        stored = json.loads((handout.work / RECORD).read_bytes())
        return {name: list(map(str, prints)) for name, prints in stored.items()}
    return {}


def _note_copied(home: Handout, source: Handout, lessons: list[str], others: list[Handout]) -> None:
    """Add to RECORD the notebooks that were copied, and other handouts' that were no newer."""
    record, inherited = _record(home), _record(source)
    for path in source.notebooks_with_work():
        if path.parent.name in lessons:
            name = path.relative_to(source.work).as_posix()
            copies = [other.work / name for other in others if (other.work / name).is_file()]
            older = [one for one in copies if not _is_newer(one, path, inherited.get(name))]
            record[name] = sorted({*map(_fingerprint, older), *inherited.get(name, [])})
    write_atomically(home.work / RECORD, json.dumps(record, indent=1).encode())


def _copy(source: Handout, home: Handout, lessons: list[str], blanks: Mapping[str, bytes]) -> None:
    """Copy these lessons from `source` into `home`, replacing only files that hold no work.

    The notebooks with work come last, so a copy that was cut short is simply made again.
    """
    with_work = source.notebooks_with_work()
    for path in sorted(_files(source, lessons), key=lambda path: path in with_work):
        name = path.relative_to(source.work).as_posix()
        target = home.work / name
        if os.path.lexists(target):
            is_in_lesson = name.partition("/")[0] in lessons
            if not is_in_lesson or not _is_as_handed_out(target, blanks.get(name)):
                continue
            if target.suffix == ".ipynb":
                back_up(home.work, {name: target.read_bytes()})
        if path.is_dir():  # a link to a folder, such as one of data
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(path.resolve(), target_is_directory=True)
        else:
            write_atomically(target, path.read_bytes(), durable=True)


def _files(source: Handout, lessons: list[str]) -> Iterator[Path]:
    """Yield the files of these lessons, and those that belong to no lesson."""
    other_lessons = _lessons_with_work(source).difference(lessons)
    for path in source.work.rglob("*"):
        parts = path.relative_to(source.work).parts
        is_wanted = parts[0] not in other_lessons and not set(parts).intersection(LITTER)
        if is_wanted and (path.is_file() or (path.is_symlink() and path.is_dir())):
            yield path


def _is_as_handed_out(path: Path, blank: bytes | None) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    if path.suffix == ".ipynb":
        return not own_cells(path)
    return path.read_bytes() == blank
