"""The files in a zip or a folder, without those that are unsafe to take."""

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
from pathlib import Path

from ...errors import CourseError
from ...grading.read.folder import CLUTTER
from ...grading.read.notebook import MAX_NOTEBOOK_MB
from .text import decode

MAX_TOTAL_GB = 4
MAX_ENTRIES = 50_000
MAX_DEPTH = 20
UTF8_NAME = 0x800
# What reading a damaged, encrypted or oddly compressed entry raises.
UNREADABLE = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)


@dataclass(frozen=True)
class Entry:
    name: str  # as the download has it, for messages
    parts: tuple[str, ...]
    read: Callable[[], bytes]


@dataclass
class Archive:
    entries: list[Entry] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # why, by name
    size: int = 0
    count: int = 0

    def admit(
        self, name: str, size: int, is_link: bool, read: Callable[[], bytes], within: str = ""
    ) -> Entry | None:
        path = unicodedata.normalize("NFC", name).replace("\\", "/")
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        self.size, self.count = self.size + size, self.count + 1
        if self.size > MAX_TOTAL_GB * 2**30 or self.count > MAX_ENTRIES:
            raise CourseError(
                f"The download unpacks to over {MAX_TOTAL_GB} GB or {MAX_ENTRIES:,} files."
            )
        if path.startswith("/") or path[1:3] == ":/" or ".." in parts:
            self.refused[within + name] = "its path leaves the folder"
        elif is_link:
            self.refused[within + name] = "it is a link or a device, not a file"
        elif size > MAX_NOTEBOOK_MB * 2**20:
            self.refused[within + name] = f"it is over {MAX_NOTEBOOK_MB} MB"
        elif len(parts) > MAX_DEPTH:
            self.refused[within + name] = f"it is over {MAX_DEPTH} folders deep"
        elif parts and not any(part.startswith(CLUTTER) for part in parts):
            return Entry(within + name, parts, read)
        return None

    def from_zip(self, file: zipfile.ZipFile, within: str = "") -> list[Entry]:
        entries = []
        for info in (info for info in file.infolist() if not info.is_dir()):
            # Without this flag the name could be in any encoding, and zipfile has assumed DOS's.
            name = (
                info.filename
                if info.flag_bits & UTF8_NAME
                else decode(info.filename.encode("cp437"))[0]
            )
            is_link = stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG)
            entries.append(
                self.admit(
                    name, info.file_size, is_link, functools.partial(_read, file, info), within
                )
            )
        return list(filter(None, entries))

    def from_folder(self, root: Path) -> list[Entry]:
        entries = []
        for folder, folders, files in os.walk(root):
            for path in sorted(Path(folder, name) for name in folders + files):
                status = path.lstat()
                if not stat.S_ISDIR(status.st_mode):
                    name, is_link = (
                        decode(os.fsencode(path.relative_to(root)))[0],
                        not stat.S_ISREG(status.st_mode),
                    )
                    entries.append(self.admit(name, status.st_size, is_link, path.read_bytes))
        return list(filter(None, entries))

    def unpack(self, entry: Entry) -> list[Entry]:
        """What is inside a student's own zip. Zips inside that are left as they are."""
        return self.from_zip(zipfile.ZipFile(io.BytesIO(entry.read())), f"{entry.name}/")


def _read(file: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in an unusual way")  # which zipfile unpacks unbounded
    with file.open(info) as member:
        return member.read(info.file_size + 1)  # no further, even if the stated size is a lie


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    archive = Archive()
    if path.is_dir():
        archive.entries = archive.from_folder(path)
        yield archive
        return
    try:
        file = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise CourseError(f"{path} is not a zip, or is cut short. Download it again.") from None
    with file:
        archive.entries = archive.from_zip(file)
        yield archive
