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
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    backup: Path | None = None


def refresh(folder: Path, blanks: Mapping[str, bytes]) -> Changes:
    """`blanks` are by their paths in `folder`. Those of no handout only fill gaps."""
    changes, writes = Changes(), dict[str, bytes]()
    notebooks = [name for name in blanks if name.endswith(".ipynb")]
    for name in (name for name in blanks if not os.path.lexists(folder / name)):
        changes.added.append(name)
    for name in (name for name in notebooks if name not in changes.added):
        writes |= _newer_files(folder, name, blanks, changes.notes)
    changes.updated = [name for name in writes if (folder / name).exists()]
    if changes.updated:
        changes.backup = back_up(folder, {n: (folder / n).read_bytes() for n in changes.updated})
    # A notebook records the files beside it, so it comes after them.
    writes = {name: blanks[name] for name in changes.added} | writes
    for name in sorted(writes, key=notebooks.__contains__):
        write_atomically((folder / name).resolve(), writes[name], durable=True)
    return changes


def back_up(folder: Path, files: Mapping[str, bytes]) -> Path:
    stem = backup = folder / BACKUPS / time.strftime("%Y-%m-%d-%H%M%S")
    while backup.exists():
        backup = stem.with_name(f"{backup.name}+")
    for name, data in files.items():
        write_atomically(backup / name, data, durable=True)
    return backup


def edition_in_folder(folder: Path) -> int:
    try:
        return edition_of(_load(folder / INDEX))
    except (UnreadableNotebook, OSError):
        return 0


def _newer_files(
    folder: Path, name: str, blanks: Mapping[str, bytes], notes: list[str]
) -> dict[str, bytes]:
    """One notebook, and the files that come with it."""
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
    """Then their notebook is not touched, which matters if it is open."""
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
    notebook = read_notebook(path).fields
    metadata = notebook.get("metadata", {})
    is_plain = isinstance(metadata, dict) and isinstance(metadata.get(METADATA_KEY, {}), dict)
    if not is_plain or not all("source" in cell for cell in notebook.get("cells") or [{}]):
        raise UnreadableNotebook("It is empty, or in a form that JupyterLab no longer writes.")
    return notebook
