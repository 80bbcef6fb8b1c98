"""A student's folder in submitted/. It is only ever read, and links in it are never followed."""

import hashlib
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .notebook import MAX_NOTEBOOK_MB, Notebook, Ungradable, read_notebook

MAX_FILES = 1000
MAX_MODULES_BYTES = 2**20
CLUTTER = (".", "__MACOSX", "__pycache__")
NBGRADER_FILES = ("timestamp.txt", "submission_secret.txt")


@dataclass(frozen=True)
class Folder:
    root: Path
    files: list[Path]  # regular files only, and at most one more than MAX_FILES

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        files: list[Path] = []
        pending = [root]
        while pending and len(files) <= MAX_FILES:
            with os.scandir(pending.pop()) as entries:
                for entry in (e for e in entries if not e.name.startswith(CLUTTER)):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(Path(entry.path))
                    elif entry.is_file(follow_symlinks=False):
                        files.append(Path(entry.path))
        return cls(root, sorted(files)[: MAX_FILES + 1])

    def digest(self) -> str:
        """Changes whenever the submission does, but not with its time."""
        total = hashlib.sha256()
        for path in (path for path in self.files if path.name not in NBGRADER_FILES):
            size = path.stat().st_size
            total.update(os.fsencode(f"{path.relative_to(self.root)}\0{size}\0"))
            if size <= MAX_NOTEBOOK_MB * 2**20:
                with path.open("rb") as file:
                    total.update(hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()

    @property
    def notebooks(self) -> list[Path]:
        return [path for path in self.files if ".ipynb" in path.name.lower()]

    def find_notebook(self, name: str) -> Path:
        """The exact name wins, then that name in a sub-folder, then the only notebook or file."""
        if len(self.files) > MAX_FILES:
            raise Ungradable(f"The submission has over {MAX_FILES:,} files.")
        exact = f"{name}.ipynb"
        own = [path for path in self.files if path.name not in NBGRADER_FILES]
        candidates = (
            [path for path in own if path == self.root / exact]
            or [path for path in own if path.name == exact]
            or self.notebooks
        )
        if len(candidates) > 1:
            raise Ungradable(
                f"There are several notebooks: {self._list(candidates)}. To choose one, put it at "
                f"the top of the folder as {exact}."
            )
        if not candidates and len(own) != 1:
            raise Ungradable(f"There is no notebook, only: {self._list(own) or 'no regular file'}.")
        return (candidates or own)[0]

    def read(self, name: str) -> tuple[Notebook, dict[str, bytes]]:
        """The notebook, and the small Python files beside it, which it may import."""
        path = self.find_notebook(name)
        notebook = read_notebook(path)
        if path != self.root / f"{name}.ipynb":
            notebook.repairs.insert(0, f"{self._list([path])} was graded as {name}.ipynb.")
        if others := [other for other in self.notebooks if other != path]:
            notebook.repairs.append(f"Other notebooks were not graded: {self._list(others)}.")
        modules = [p for p in self.files if p.is_relative_to(path.parent) and p.suffix == ".py"]
        return notebook, read_modules(path.parent, modules)

    def bookkeeping(self) -> dict[str, bytes]:
        """The files that nbgrader's exchange needs carried along to the feedback."""
        paths = [self.root / name for name in NBGRADER_FILES]
        return {p.name: p.read_bytes() for p in paths if p in self.files and p.stat().st_size < 999}

    def _list(self, paths: list[Path]) -> str:
        names = [
            os.fsencode(path.relative_to(self.root)).decode(errors="replace") for path in paths
        ]
        return ", ".join(names[:5]) + ", …" * (len(names) > 5)


def modules_in(folder: Path) -> dict[str, bytes]:
    """For a student's own folder, which may hold much else."""
    near = [*folder.glob("*.py"), *folder.glob("[!.]*/*.py")]
    return read_modules(folder, list(filter(Path.is_file, near)))


def read_modules(folder: Path, paths: list[Path]) -> dict[str, bytes]:
    modules, room = {}, MAX_MODULES_BYTES
    for path in sorted(paths, key=lambda path: path.stat().st_size):
        room -= path.stat().st_size
        if room >= 0:
            modules[str(path.relative_to(folder))] = path.read_bytes()
    return modules


def read_timestamp(data: bytes) -> datetime | None:
    """In UTC, as nbgrader reads timestamp.txt. Raises ValueError if it holds no time."""
    from nbgrader.utils import parse_utc  # a notebook's `show_progress` imports this file

    try:
        return parse_utc(data.decode("utf-8-sig").strip() or None)
    except OverflowError as error:
        raise ValueError(error) from None
