"""A student's folder. It is only ever read, and links in it are never followed."""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from ...notebook.reading import MAX_NOTEBOOK_MB
from ...running.files import Files

MAX_FILES = 1000
MAX_FILES_MB = 32
CLUTTER = (".", "__MACOSX", "__pycache__")
NBGRADER_FILES = ("timestamp.txt", "submission_secret.txt")


@dataclass(frozen=True)
class FileRules:
    """nbgrader's settings for the files beside a notebook, at its defaults."""

    ignore: Sequence[str] = ("*.pyc", "feedback")
    include: Sequence[str] = ("*",)
    max_file_kb: int = 100_000  # 0 for no limit
    not_overwritten: Sequence[str] = ()  # the lesson's files that a student may edit

    def takes(self, name: str) -> bool:
        """Whether a file, given by its path in the submission, is to be used."""
        parts = name.split("/")
        is_ignored = any(fnmatch(part, pattern) for part in parts for pattern in self.ignore)
        return not is_ignored and any(fnmatch(parts[-1], p) for p in self.include or ["*"])


@dataclass(frozen=True)
class Folder:
    """A list of the files in a submission."""

    root: Path
    files: list[Path]  # regular files only: the nearest, and at most one more than MAX_FILES
    other_notebooks: Sequence[Path] = ()  # those that answer another notebook of the assignment

    @classmethod
    def scan(cls, root: Path, only_readable: bool = False) -> "Folder":
        """List the files under `root`, breadth first, leaving out hidden ones.

        `only_readable` skips what cannot be read. It is for a folder on a student's own machine,
        which may hold anything.
        """
        files: list[Path] = []
        pending = deque([root])
        while pending and len(files) <= MAX_FILES:
            with os.scandir(pending.popleft()) as found:
                entries = [e for e in found if not only_readable or os.access(e, os.R_OK)]
            for entry in sorted((e for e in entries if not e.name.startswith(CLUTTER)), key=str):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(Path(entry.path))
                elif entry.is_file(follow_symlinks=False):
                    files.append(Path(entry.path))
        return cls(root, sorted(files[: MAX_FILES + 1]))

    def digest(self) -> str:
        """Return a digest that changes whenever the submission does, but not with its time."""
        return digest_of_files(map(self._described, self.own_files))

    def _described(self, path: Path) -> tuple[str, int, bytes]:
        """Return a file's name, size and digest. An oversized file is not read."""
        if (size := path.stat().st_size) > MAX_NOTEBOOK_MB * 2**20:
            return self.name_of(path), size, b""
        return self.name_of(path), size, hashlib.sha256(path.read_bytes()).digest()

    @property
    def own_files(self) -> list[Path]:
        """The student's files, without those that nbgrader adds."""
        return [path for path in self.files if path.name not in NBGRADER_FILES]

    @property
    def notebooks(self) -> list[Path]:
        """The files that are named like a notebook, except for `other_notebooks`."""
        named = [path for path in self.files if ".ipynb" in path.name.lower()]
        return [path for path in named if path not in self.other_notebooks]

    def files_around(self, home: Path, code: str, rules: FileRules) -> Files:
        """Read the files for a notebook's code to use. `home` is the notebook's folder.

        It takes as many as fit: those that the code names first, and the smaller before the larger.
        A notebook is taken only if the code names it.
        """
        unused = {
            path for path in (*self.notebooks, *self.other_notebooks) if path.stem not in code
        }
        paths = [
            path
            for path in self.own_files
            if path not in unused and rules.takes(self.name_of(path))
        ]
        contents, left_out, room = {}, [], MAX_FILES_MB * 2**20
        for path in sorted(paths, key=lambda path: (path.stem not in code, path.stat().st_size)):
            if path.stat().st_size <= min(room, 1000 * rules.max_file_kb or room):
                contents[self.name_of(path)] = data = path.read_bytes()
                room -= len(data)
            else:
                left_out.append(self.name_of(path))
        return Files(contents, self.name_of(home), left_out)

    def bookkeeping(self) -> dict[str, bytes]:
        """Return the files that nbgrader's exchange needs carried along to the feedback."""
        paths = [self.root / name for name in NBGRADER_FILES]
        return {p.name: p.read_bytes() for p in paths if p in self.files and p.stat().st_size < 999}

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def listed(self, paths: Iterable[Path]) -> str:
        """Return the first few of these files' names, for a message."""
        return listed(map(self.name_of, paths))


def digest_of_files(files: Iterable[tuple[str, int, bytes]]) -> str:
    """Combine each file's name, size and digest into one. Give them in order of their paths."""
    total = hashlib.sha256()
    for name, size, digest in files:
        total.update(os.fsencode(f"{name}\0{size}\0") + digest)
    return total.hexdigest()


def listed(names: Iterable[str]) -> str:
    """Join file names for a message: the first five, and "…" if there are more."""
    readable = [os.fsencode(name).decode(errors="replace") for name in names]
    if len(readable) > 5:
        readable = [*readable[:5], "…"]
    return ", ".join(readable)
