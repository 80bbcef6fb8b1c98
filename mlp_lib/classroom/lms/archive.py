"""List the files in a zip or a folder, and mark those that are unsafe to read."""

import contextlib
import functools
import io
import os
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ...grading.read.folder import CLUTTER
from ...notebook.reading import MAX_NOTEBOOK_MB
from ...plumbing.errors import CourseError
from ..text import decode

MAX_ENTRIES = 500_000
MAX_DEPTH = 20
MAX_ZIP_MB = 500  # for a student's own zip, which may hold a Python environment
MAX_NAME_LENGTH = 400
UTF8_NAME = 0x800  # the flag of a zip entry whose name is in UTF-8
# What reading a damaged, encrypted or oddly compressed entry raises.
READ_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)
INSTALLED = ("site-packages", "node_modules")
ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")  # a folder with one of these is an environment


@dataclass(frozen=True)
class ArchiveFile:
    """One file in a zip or a folder. Its contents are loaded only when `read` is called."""

    name: str  # as the download has it, for messages
    parts: tuple[str, ...]
    read: Callable[[], bytes]
    size: int = 0
    saved: str = ""  # when it was last modified, with no zone
    refusal: str = ""  # why it must not be read, if so


@dataclass
class Archive:
    """The files in a zip or a folder, without clutter and installed packages."""

    entries: list[ArchiveFile] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # why, by name, for unusable paths
    _environments: set[tuple[str, ...]] = field(default_factory=set)

    def admit(
        self, name: str, size: int, saved: str, is_link: bool, read: Callable[[], bytes]
    ) -> None:
        """Add a file to `entries`, or to `refused` if its path is unusable. Ignore clutter."""
        path = unicodedata.normalize("NFC", name).replace("\\", "/")
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        if path.startswith("/") or path[1:3] == ":/" or ".." in parts:
            self.refused[name] = "its path leaves the folder"
        elif any(len(part) > MAX_NAME_LENGTH for part in parts):
            self.refused[name[:MAX_NAME_LENGTH]] = "its name is too long"
        elif parts and not any(part.startswith(CLUTTER) or part in INSTALLED for part in parts):
            for depth, part in enumerate(parts):
                if part in ENVIRONMENTS:
                    self._environments.add(parts[:depth])
            refusal = _refusal(parts, size, is_link)
            self.entries.append(
                ArchiveFile(name, parts, _refuse if refusal else read, size, saved, refusal)
            )

    def without_environments(self) -> "Archive":
        """Return a copy without the files of any Python environment, except notebooks."""

        def is_installed(parts: tuple[str, ...]) -> bool:
            depths = range(min(len(parts), MAX_DEPTH))
            environment_depths = [depth for depth in depths if parts[:depth] in self._environments]
            return (
                bool(environment_depths)
                and len(parts) > environment_depths[-1] + 1
                and ".ipynb" not in parts[-1]
            )

        return Archive([e for e in self.entries if not is_installed(e.parts)], self.refused)


def _refusal(parts: tuple[str, ...], size: int, is_link: bool) -> str:
    """Return why a file must not be read, or "" if it may be."""
    if is_link:
        return "it is a link or a device, not a file"
    limit = MAX_ZIP_MB if parts[-1].lower().endswith(".zip") else MAX_NOTEBOOK_MB
    if size > limit * 2**20:
        return f"it is over {limit} MB"
    if len(parts) > MAX_DEPTH:
        return f"it is over {MAX_DEPTH} folders deep"
    return ""


def _refuse() -> bytes:
    """Stand in for the `read` function of a refused file."""
    raise ValueError("it was refused")


def from_zip(file: zipfile.ZipFile) -> Archive:
    """List the files in an open zip."""
    archive = Archive()
    _refuse_too_many(len(file.infolist()))
    for info in file.infolist():
        if info.is_dir():
            continue
        name = info.filename
        if not info.flag_bits & UTF8_NAME and not name.isascii():
            # The name could be in any encoding, and zipfile has assumed that of DOS.
            name = decode(name.encode("cp437", "replace"))[0]
        is_link = stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG)
        saved = "{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*info.date_time)
        archive.admit(name, info.file_size, saved, is_link, functools.partial(_read, file, info))
    return archive.without_environments()


def from_folder(root: Path) -> Archive:
    """List the files in a folder and its subfolders, without following links."""
    archive = Archive()
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(CLUTTER))
        for path in sorted(Path(folder, name) for name in folders + files):
            status = path.lstat()
            if not stat.S_ISDIR(status.st_mode):
                name = decode(os.fsencode(path.relative_to(root)))[0]
                saved = datetime.fromtimestamp(status.st_mtime).isoformat(timespec="seconds")
                is_link = not stat.S_ISREG(status.st_mode)
                archive.admit(name, status.st_size, saved, is_link, path.read_bytes)
        _refuse_too_many(len(archive.entries))
    return archive.without_environments()


def unpack(data: bytes) -> Archive:
    """List the files in a student's own zip. Zips inside it are not opened."""
    return from_zip(zipfile.ZipFile(io.BytesIO(data)))


def _refuse_too_many(count: int) -> None:
    if count > MAX_ENTRIES:
        raise CourseError(f"The download holds over {MAX_ENTRIES:,} files.")


def _read(file: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """Return the contents of a zip entry, without unpacking much more than its stated size."""
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in an unusual way")  # which zipfile unpacks unbounded
    with file.open(info) as member:
        return member.read(info.file_size + 1)  # no further, even if the stated size is a lie


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Open a zip or a folder. Its files can be read until the `with` block ends."""
    if path.is_dir():
        yield from_folder(path)
        return
    try:
        file = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise CourseError(f"{path} is not a zip, or is cut short. Download it again.") from None
    with file:
        yield from_zip(file)
