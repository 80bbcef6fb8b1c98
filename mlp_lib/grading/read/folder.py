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
        parts = name.split("/")
        is_ignored = any(fnmatch(part, pattern) for part in parts for pattern in self.ignore)
        return not is_ignored and any(fnmatch(parts[-1], p) for p in self.include or "*")


@dataclass(frozen=True)
class Folder:
    root: Path
    files: list[Path]  # regular files only: the nearest, and at most one more than MAX_FILES
    other_notebooks: Sequence[Path] = ()  # those that answer another notebook of the assignment

    @classmethod
    def scan(cls, root: Path, only_readable: bool = False) -> "Folder":
        """`only_readable` is for a student's own folder, which may hold anything."""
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
        """Changes whenever the submission does, but not with its time."""
        return digest_of_files(map(self._described, self.own_files))

    def _described(self, path: Path) -> tuple[str, int, bytes]:
        if (size := path.stat().st_size) > MAX_NOTEBOOK_MB * 2**20:
            return self.name_of(path), size, b""
        return self.name_of(path), size, hashlib.sha256(path.read_bytes()).digest()

    @property
    def own_files(self) -> list[Path]:
        return [path for path in self.files if path.name not in NBGRADER_FILES]

    @property
    def notebooks(self) -> list[Path]:
        named = [path for path in self.files if ".ipynb" in path.name.lower()]
        return [path for path in named if path not in self.other_notebooks]

    def files_around(self, home: Path, code: str, rules: FileRules) -> Files:
        """As many as fit: first those that the code names, and of those the smallest."""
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
        """The files that nbgrader's exchange needs carried along to the feedback."""
        paths = [self.root / name for name in NBGRADER_FILES]
        return {p.name: p.read_bytes() for p in paths if p in self.files and p.stat().st_size < 999}

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def listed(self, paths: Iterable[Path]) -> str:
        return listed(map(self.name_of, paths))


def digest_of_files(files: Iterable[tuple[str, int, bytes]]) -> str:
    """From each one's name, size and own digest, in the order of their paths."""
    total = hashlib.sha256()
    for name, size, digest in files:
        total.update(os.fsencode(f"{name}\0{size}\0") + digest)
    return total.hexdigest()


def listed(names: Iterable[str]) -> str:
    readable = [os.fsencode(name).decode(errors="replace") for name in names]
    return ", ".join(readable[:5]) + ", …" * (len(readable) > 5)
