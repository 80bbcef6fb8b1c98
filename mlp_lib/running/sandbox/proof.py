"""The sandbox's self-test: try the reads that must work, and those that must not."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from ...plumbing.idx import MNIST_FOLDER
from ..child import Channel


@dataclass(frozen=True)
class SelfTest:
    """Work that reports a problem for each needed path it cannot read, and each secret it can."""

    readable: list[Path]
    secrets: list[Path]

    def __call__(self, channel: Channel) -> None:
        Path("trial").write_bytes(b"x")
        for path in [*self.readable, MNIST_FOLDER, Path(os.__file__), Path("trial").absolute()]:
            if not _can_read(path):
                channel.send({"problem": f"It cannot read {path}, which it needs"})
        for path in filter(_can_read, self.secrets):
            channel.send({"problem": f"It can read {path}, which it must not"})


def _can_read(path: Path) -> bool:
    """Whether a file can be read or, for a folder, its list of names and one of its files."""
    try:
        files = [path]
        if path.is_dir():
            files = [
                entry for entry in path.iterdir() if not entry.is_symlink() and entry.is_file()
            ]
        # In a folder, only a file that everyone may read is a fair test.
        files = [file for file in files if file.stat().st_mode & stat.S_IROTH or file == path]
        if files:
            with files[0].open("rb") as opened:
                opened.read(1)
    except OSError:
        return False
    return True
