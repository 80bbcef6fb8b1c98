"""Measure what a confined process has written. The system caps each file, but not their sum."""

import contextlib
import os
import re
from pathlib import Path

MAX_FILES = 2000


def is_overfull(scratch: str, pid: int, room: int, largest_file: int) -> bool:
    """Whether a process's files take over `room` bytes, counting deleted ones that it holds.

    Too many files, or any that cannot be looked at, also count as too much.
    """
    sizes = _sizes_in(scratch)
    if sizes is None:
        return True
    return sum(sizes) + _deleted_bytes(scratch, pid, largest_file) > room


def _sizes_in(folder: str) -> list[int] | None:
    """Return the size of all in a folder, or None if there is too much, or some is unreadable."""
    pending, sizes = [folder], list[int]()
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    sizes.append(entry.stat(follow_symlinks=False).st_size)
                    if len(sizes) > MAX_FILES:
                        return None
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # unreadable, or too deep to name
            return None
    return sizes


def _deleted_bytes(scratch: str, pid: int, largest_file: int) -> int:
    """Return the size of the deleted files that the process still has open or mapped.

    Such a file stays on the disk.
    """
    sizes = {}  # by inode
    with contextlib.suppress(OSError):  # the process may end meanwhile
        # The size of one that is only mapped cannot be asked for.
        mapped = re.compile(rb" (\d+) +" + re.escape(os.fsencode(scratch)) + rb"/.* \(deleted\)")
        for inode in mapped.findall(Path(f"/proc/{pid}/maps").read_bytes()):
            sizes[int(inode)] = largest_file
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(FileNotFoundError):
                status = os.stat(f"/proc/{pid}/fd/{descriptor}")
                if not status.st_nlink:
                    sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
