"""The files in a zip or a folder. Those that are unsafe to take say why."""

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
MAX_ZIP_MB = 500  # for a student's own, which may hold an environment
MAX_NAME_LENGTH = 400
UTF8_NAME = 0x800
# What reading a damaged, encrypted or oddly compressed entry raises.
READ_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)
INSTALLED = ("site-packages", "node_modules")
ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")  # each marks the folder that it is in


@dataclass(frozen=True)
class ArchiveFile:
    name: str  # as the download has it, for messages
    parts: tuple[str, ...]
    read: Callable[[], bytes]
    size: int = 0
    saved: str = ""  # a clock
    refusal: str = ""


@dataclass
class Archive:
    entries: list[ArchiveFile] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # those with no owner: why, by name
    _environments: set[tuple[str, ...]] = field(default_factory=set)

    def admit(
        self, name: str, size: int, saved: str, is_link: bool, read: Callable[[], bytes]
    ) -> None:
        path = unicodedata.normalize("NFC", name).replace("\\", "/")
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        if path.startswith("/") or path[1:3] == ":/" or ".." in parts:
            self.refused[name] = "its path leaves the folder"
        elif any(len(part) > MAX_NAME_LENGTH for part in parts):
            self.refused[name[:MAX_NAME_LENGTH]] = "its name is too long"
        elif parts and not any(part.startswith(CLUTTER) or part in INSTALLED for part in parts):
            self._environments.update(parts[:i] for i, p in enumerate(parts) if p in ENVIRONMENTS)
            refusal = _refusal(parts, size, is_link)
            self.entries.append(
                ArchiveFile(name, parts, _refuse if refusal else read, size, saved, refusal)
            )

    def without_environments(self) -> "Archive":
        """Python's own files are no part of anyone's work. A notebook among them is."""

        def is_installed(parts: tuple[str, ...]) -> bool:
            depths = range(min(len(parts), MAX_DEPTH))
            homes = [depth for depth in depths if parts[:depth] in self._environments]
            return bool(homes) and len(parts) > homes[-1] + 1 and ".ipynb" not in parts[-1]

        return Archive([e for e in self.entries if not is_installed(e.parts)], self.refused)


def _refusal(parts: tuple[str, ...], size: int, is_link: bool) -> str:
    if is_link:
        return "it is a link or a device, not a file"
    limit = MAX_ZIP_MB if parts[-1].lower().endswith(".zip") else MAX_NOTEBOOK_MB
    if size > limit * 2**20:
        return f"it is over {limit} MB"
    return f"it is over {MAX_DEPTH} folders deep" if len(parts) > MAX_DEPTH else ""


def _refuse() -> bytes:
    raise ValueError("it was refused")


def from_zip(file: zipfile.ZipFile) -> Archive:
    archive = Archive()
    _refuse_too_many(len(file.infolist()))
    for info in (info for info in file.infolist() if not info.is_dir()):
        name = info.filename
        if not info.flag_bits & UTF8_NAME:  # so in any encoding, and zipfile has assumed DOS's
            name = name if name.isascii() else decode(name.encode("cp437", "replace"))[0]
        is_link = stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG)
        saved = "{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*info.date_time)
        archive.admit(name, info.file_size, saved, is_link, functools.partial(_read, file, info))
    return archive.without_environments()


def from_folder(root: Path) -> Archive:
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
    """What is inside a student's own zip. Zips inside that are left as they are."""
    return from_zip(zipfile.ZipFile(io.BytesIO(data)))


def _refuse_too_many(count: int) -> None:
    if count > MAX_ENTRIES:
        raise CourseError(f"The download holds over {MAX_ENTRIES:,} files.")


def _read(file: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in an unusual way")  # which zipfile unpacks unbounded
    with file.open(info) as member:
        return member.read(info.file_size + 1)  # no further, even if the stated size is a lie


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    if path.is_dir():
        yield from_folder(path)
        return
    try:
        file = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise CourseError(f"{path} is not a zip, or is cut short. Download it again.") from None
    with file:
        yield from_zip(file)
