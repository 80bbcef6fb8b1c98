"""Bring a folder of work up to a set of blank lessons.

Each file is replaced in one step, after a copy of it is safe. All that is needed to go on is in the
notebooks themselves, so a run that was cut short is simply made again.
"""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..notebook.document import Notebook
from ..notebook.reading import UnreadableNotebook, read_notebook
from ..plumbing.editions import edition_of
from ..plumbing.files import write_atomically
from ..plumbing.syllabus import INDEX, METADATA_KEY
from .merging import merged

BACKUPS = ".backups"  # hidden, so that no check and no grader takes a copy for the work


@dataclass
class Changes:
    """What `refresh` did. Files are given by their paths in the folder."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    backup: Path | None = None


def refresh(folder: Path, blanks: Mapping[str, bytes]) -> Changes:
    """Add the files that a folder lacks, and update its notebooks, keeping the work in them.

    `blanks` are by their paths in `folder`. A blank notebook with no edition updates nothing: it is
    only added if it is missing.
    """
    changes = Changes(added=[name for name in blanks if not os.path.lexists(folder / name)])
    notebooks = [name for name in blanks if name.endswith(".ipynb")]
    writes: dict[str, bytes] = {}
    for name in notebooks:
        if name not in changes.added:
            writes |= _newer_files(folder, name, blanks, changes.notes)
    changes.updated = [name for name in writes if (folder / name).exists()]
    if changes.updated:
        changes.backup = back_up(folder, {n: (folder / n).read_bytes() for n in changes.updated})
    # A notebook records the files beside it, so it comes after them.
    writes = {name: blanks[name] for name in changes.added} | writes
    for name in sorted(writes, key=lambda name: name in notebooks):
        write_atomically((folder / name).resolve(), writes[name], durable=True)
    return changes


def back_up(folder: Path, files: Mapping[str, bytes]) -> Path:
    """Write these files into a new, dated folder of backups, and return that folder."""
    stem = backup = folder / BACKUPS / time.strftime("%Y-%m-%d-%H%M%S")
    while backup.exists():
        backup = stem.with_name(f"{backup.name}+")
    for name, data in files.items():
        write_atomically(backup / name, data, durable=True)
    return backup


def edition_in_folder(folder: Path) -> int:
    """Return the edition of a folder's index notebook, or 0 if it cannot be read."""
    try:
        return edition_of(_load(folder / INDEX))
    except (UnreadableNotebook, OSError):
        return 0


def _newer_files(
    folder: Path, name: str, blanks: Mapping[str, bytes], notes: list[str]
) -> dict[str, bytes]:
    """Return the files to write in order to update one notebook and those that come with it.

    Anything to tell the student is added to `notes`.
    """
    lesson = json.loads(blanks[name])
    if not edition_of(lesson):
        return {}
    try:
        theirs = _load(folder / name)
    except (UnreadableNotebook, OSError) as reason:
        notes.append(f"{name} was left as it is. {reason} Rename it to get a new one.")
        return {}
    if edition_of(theirs) >= edition_of(lesson) or _says_the_same(theirs, lesson):
        return {}
    files = _newer_support(folder, PurePosixPath(name).parent, theirs, lesson, blanks, notes)
    return files | {name: (json.dumps(merged(theirs, lesson), indent=1) + "\n").encode()}


def _says_the_same(theirs: dict, lesson: dict) -> bool:
    """Whether the lesson is unchanged since their edition.

    If so, their notebook is not touched, which matters if it is open.
    """
    before, now = (Notebook.of(notebook).course_metadata for notebook in (theirs, lesson))
    return bool(now.get("digest")) and before.get("digest") == now["digest"]


def _newer_support(
    folder: Path,
    place: PurePosixPath,
    theirs: dict,
    lesson: dict,
    blanks: Mapping[str, bytes],
    notes: list[str],
) -> dict[str, bytes]:
    """Return the changed files that come with a lesson in the folder `place`.

    One that the student may have edited stays, and the new one gets another name.
    """
    given, files = Notebook.of(theirs).course_metadata.get("files") or {}, {}
    for short, digest in Notebook.of(lesson).course_metadata.get("files", {}).items():
        name = str(place / short)
        if not (folder / name).is_file() or digest == given.get(short):
            continue
        present = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        if present == given.get(short):
            files[name] = blanks[name]
        elif present != digest:
            beside = str((place / short).with_stem(f"{Path(short).stem}-new-{digest[:6]}"))
            files[beside] = blanks[name]
            notes.append(f"{name} may hold changes of yours, so it stays. The new one is {beside}.")
    return files


def _load(path: Path) -> dict:
    """Return a notebook's JSON, or raise UnreadableNotebook unless it can be merged."""
    notebook = read_notebook(path).fields
    metadata = notebook.get("metadata", {})
    is_plain = isinstance(metadata, dict) and isinstance(metadata.get(METADATA_KEY, {}), dict)
    if not is_plain or not all("source" in cell for cell in notebook.get("cells") or [{}]):
        raise UnreadableNotebook("It is empty, or in a form that JupyterLab no longer writes.")
    return notebook
